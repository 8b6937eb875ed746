#include "engine/context.hpp"

#include <algorithm>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

std::string remedy_for_overflow(int context, const ModelConfig& config) {
  if (context == config.context_length) return "That is all this model takes: shorten it.";
  return fmt::format("Shorten it, or raise --context: this model takes up to {}.", config.context_length);
}

}  // namespace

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
  throw PromptOverflow(tokens, fmt::format("The prompt has {} tokens, but the context holds {}, reply included. {}",
                                           tokens, context, remedy_for_overflow(context, config)));
}

void check_input_length(std::size_t tokens, int context, const ModelConfig& config) {
  if (tokens == 0) fail(ErrorKind::invalid_argument, "The input is empty. Give the model some text to embed.");
  if (std::cmp_less_equal(tokens, context)) return;
  fail(ErrorKind::context_overflow, "The input has {} tokens, but the context holds {}. {}", tokens, context,
       remedy_for_overflow(context, config));
}

void check_token_ids(std::span<const TokenId> tokens, const ModelConfig& config, const KeptTokens& kept) {
  const int vocabulary = kept.is_pruned() ? kept.vocabulary() : config.vocab_size;
  for (const TokenId token : tokens) {
    if (kept.has_dropped(token)) {
      fail(ErrorKind::invalid_argument,
           "The prompt holds token {}, which --prune has dropped. Send the text instead, or tokenize it with this "
           "model.",
           token);
    }
    if (token < 0 || token >= vocabulary) {
      fail(ErrorKind::bad_file,
           "The prompt holds token {}, but the model has only {}. Check that its tokenizer is its own.", token,
           vocabulary);
    }
  }
}

void check_prompt_bytes(std::size_t bytes, int context) {
  constexpr std::size_t kAlwaysCounted = 4'000'000;
  constexpr std::size_t kBytesPerToken = 32;  // prose takes about 4
  if (bytes > std::max(kAlwaysCounted, kBytesPerToken * static_cast<std::size_t>(context))) {
    fail(ErrorKind::context_overflow, "The prompt has {} of text, but the context holds {} tokens. Shorten it.",
         human_size(bytes), context);
  }
}

void check_text_bytes(std::size_t bytes, int context) {
  constexpr std::size_t kAlwaysTokenized = 16'000'000;
  if (bytes > kAlwaysTokenized) check_prompt_bytes(bytes, context);
}

}  // namespace scoria
