#pragma once

#include <vector>

#include "engine/sequence.hpp"

namespace scoria {

// What a drafter keeps for each slot of the cache.
template <typename T>
class PerSlot {
 public:
  T& operator[](const Sequence& sequence) {
    const auto slot = static_cast<std::size_t>(sequence.cache.slot());
    if (slot >= entries_.size()) entries_.resize(slot + 1);
    return entries_[slot];
  }

 private:
  std::vector<T> entries_;
};

}  // namespace scoria
