#include "engine/context.hpp"

#include <algorithm>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {

int choose_context(std::optional<int> requested, const ModelConfig& config) {
  if (!requested) return std::min(config.context_length, kDefaultContextCap);
  if (*requested < 2 || *requested > config.context_length) {
    fail(ErrorKind::invalid_argument,
         "The context must be from 2 tokens to the {} that this model was made for, not {}.", config.context_length,
         *requested);
  }
  return *requested;
}

void check_prompt_length(std::size_t tokens, int context, const ModelConfig& config) {
  if (tokens == 0) fail(ErrorKind::invalid_argument, "The prompt is empty. Give the model some text to continue.");
  if (std::cmp_less(tokens, context)) return;
  const std::string remedy =
      context < config.context_length
          ? fmt::format("Shorten it, or raise --context: this model takes up to {}.", config.context_length)
          : "That is all this model takes: shorten it.";
  fail(ErrorKind::context_overflow, "The prompt has {} tokens, but the context holds {}, reply included. {}", tokens,
       context, remedy);
}

void check_prompt_bytes(std::size_t bytes, int context) {
  constexpr std::size_t kAlwaysCounted = 16'000'000;
  constexpr std::size_t kBytesPerToken = 256;
  if (bytes > std::max(kAlwaysCounted, kBytesPerToken * static_cast<std::size_t>(context))) {
    fail(ErrorKind::context_overflow, "The prompt has {} of text, but the context holds {} tokens. Shorten it.",
         human_size(bytes), context);
  }
}

}  // namespace scoria
