// Runs a recorded reply again.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "trust/record.hpp"

namespace scoria::cli {

// What the log does not hold.
struct ReplayInput {
  std::filesystem::path model;
  std::string prompt;  // a request's body, a user's message, a text to continue, or a JSON array of token ids
  std::optional<std::string> system;
  std::optional<std::string> chat_template;
  std::optional<std::string> prune_sample;
};

struct Replayed {
  std::string text;
  bool is_text_confirmed = false;  // of a reply that was cancelled or failed, only the tokens are
};

// Throws unless the model and the prompt are the record's, and give its output.
Replayed replay(const trust::Record& record, const trust::Digest& salt, const ReplayInput& input);

}  // namespace scoria::cli
