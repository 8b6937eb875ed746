#pragma once

#include <cstdint>

#include "graph/step.hpp"

namespace scoria::cpu {

// One token of a step, and where it lies.
struct TokenPlace {
  TokenId token;  // may be kPendingToken
  std::int32_t position;
  const Span* span;

  std::int32_t rope_row() const { return position + span->rope_shift; }

  // The earliest position that this token attends to.
  std::int32_t first_seen(int window) const { return window > 0 && position >= window ? position - window + 1 : 0; }

  // And the latest.
  std::int32_t last_seen(bool bidirectional) const {
    return bidirectional ? span->first_position + static_cast<std::int32_t>(span->tokens.size()) - 1 : position;
  }
};

}  // namespace scoria::cpu
