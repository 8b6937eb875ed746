// How many tokens a prompt and its reply may have together.
#pragma once

#include <cstddef>
#include <optional>
#include <scoria/error.hpp>
#include <span>
#include <string>

#include "base/kept_tokens.hpp"
#include "formats/model_config.hpp"

namespace scoria {

// The cache is allocated whole at load, and 128k tokens of it outweigh an 8B model.
inline constexpr int kDefaultContextCap = 8192;

// Refuses more than the model was trained for, since its output there is junk with no sign of failure.
int choose_context(std::optional<int> requested, const ModelConfig& config);

class PromptOverflow : public Error {
 public:
  PromptOverflow(std::size_t tokens, const std::string& message)
      : Error(ErrorKind::context_overflow, message), tokens_(tokens) {}

  std::size_t tokens() const { return tokens_; }

 private:
  std::size_t tokens_;
};

// Throws unless there is a prompt, and a PromptOverflow unless there is room for a token after it.
void check_prompt_length(std::size_t tokens, int context, const ModelConfig& config);

// Likewise for an input to embed, which may fill the context.
void check_input_length(std::size_t tokens, int context, const ModelConfig& config);

// Throws for an id that the model has no embedding for.
void check_token_ids(std::span<const TokenId> tokens, const ModelConfig& config, const KeptTokens& kept);

// Refuses, before the work of tokenizing it, a text many times longer than the context could hold.
void check_prompt_bytes(std::size_t bytes, int context);

// Likewise, but with room for a text that need not fit: one whose tokens are only counted, or that will be cut.
void check_text_bytes(std::size_t bytes, int context);

}  // namespace scoria
