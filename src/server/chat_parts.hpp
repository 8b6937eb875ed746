// Parts of a chat reply that OpenAI's route and the native one word alike.
#pragma once

#include <span>
#include <string>

#include "server/wire.hpp"

namespace scoria::server {

// Nine signs, since Mistral's templates take no other when the call comes back as history.
inline std::string make_call_id() {
  return random_id(9);
}

// An entry for each token but the one that ended the reply.
Json chat_logprobs(std::span<const ScoreEvent> scores, const Tokenizer& tokenizer);

}  // namespace scoria::server
