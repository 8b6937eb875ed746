#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/cache_layout.hpp"

namespace scoria {

// A given list of tokens with a part of the cache to itself, for steps that no scheduler plans. Lists of one length in
// the slots 0 to n - 1 fit CacheLayout::shape(n, length). Under LongRoPE, that length chooses the angles.
class FixedSequence {
 public:
  // `tokens` must outlive it. Throws if they exceed the context.
  FixedSequence(const CacheLayout& layout, int slot, std::span<const TokenId> tokens);
  // For lists of unequal lengths: this one takes its CacheLayout::page_quota() from `first_page` on.
  FixedSequence(const CacheLayout& layout, int slot, std::span<const TokenId> tokens, PerPool<int> first_page);

  int length() const { return static_cast<int>(tokens_.size()); }

  // The positions [first, end), which update any recurrent state in place. Valid as long as this object is.
  Span span(int first, int end) const;

 private:
  int slot_;
  int rope_shift_;
  std::span<const TokenId> tokens_;
  PerPool<std::vector<std::int32_t>> pages_;
};

}  // namespace scoria
