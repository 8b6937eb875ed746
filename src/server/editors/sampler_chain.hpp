#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "text/tokenizer/tokenizer.hpp"

namespace scoria::server {

// llama.cpp's `samplers`: filters that a request puts in an order of its own.
struct SamplerChain {
  enum class Step : std::uint8_t { top_k, top_p, min_p, temperature, infill };

  // The infill step compares all pairs of tokens, so a top_k step must have left no more than this.
  static constexpr int kMaxInfillTokens = 256;

  // Leaves logits from which to draw at temperature 1, with no other filter.
  void operator()(std::span<float> logits) const;

  std::vector<Step> steps;
  int top_k = 0;
  float top_p = 1;
  float min_p = 0;
  float temperature = 1;
  Tokenizer tokenizer;
  std::vector<TokenId> ends;  // the tokens that end the reply
};

}  // namespace scoria::server
