#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/request_body.hpp"
#include "server/wire.hpp"

namespace scoria::server {

inline constexpr std::size_t kMaxMessages = 20'000;
inline constexpr std::size_t kMaxTools = 1024;

// What other APIs can ask for, and OpenAI's chat request has no field for.
struct ChatExtras {
  std::optional<bool> think;            // in place of the server's default
  std::optional<int> reasoning_budget;  // in tokens
  std::string answer_start;             // the reply continues it
};

// Refuses a word that reasoning_effort cannot be.
const std::string& read_effort(const Field& field);

// The replies that an OpenAI chat request asks for: one for each choice.
std::vector<Task> read_chat_tasks(RequestBody& body, const Offer& offer, const ChatExtras& extras = {});

// The tokens of its prompt alone, which need not fit the context.
std::vector<TokenId> tokenize_chat(RequestBody& body, const Offer& offer, const ChatExtras& extras = {});

}  // namespace scoria::server
