#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/error.hpp"

namespace scoria {

constexpr std::uint32_t hash_of_pair(std::uint64_t left, std::uint64_t right) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return static_cast<std::uint32_t>((left * kGoldenRatio + right) * kGoldenRatio >> 32U);
}

// Finds the entries of an array by their hashes. It is one flat table because filling a std::unordered_map with a
// vocabulary and its merges would take most of a model's start-up time.
class HashIndex {
 public:
  explicit HashIndex(std::size_t max_entries) : slots_(std::bit_ceil(max_entries + max_entries / 2 + 1)) {}

  // `is_wanted(entry)` tells apart the entries that share a hash.
  template <typename Predicate>
  std::optional<std::int32_t> find(std::uint32_t hash, Predicate is_wanted) const {
    const std::optional<std::size_t> at = probe(hash, is_wanted);
    return at && slots_[*at].entry != kFree ? std::optional(slots_[*at].entry) : std::nullopt;
  }

  // Takes the place of the entry for which `is_same(entry)` holds, if there is one.
  template <typename Predicate>
  void put(std::uint32_t hash, std::int32_t entry, Predicate is_same) {
    const std::optional<std::size_t> at = probe(hash, is_same);
    if (!at) {
      fail(
          ErrorKind::bad_file,
          "The tokenizer has over {} tokens or merges with neighbouring hashes, which is the limit. Use another model.",
          kMaxProbes);
    }
    slots_[*at] = {hash, entry};
  }

 private:
  static constexpr std::int32_t kFree = -1;
  // Chance gives a few hundred at most. Without a limit, entries that were chosen to collide would take quadratic time.
  static constexpr std::size_t kMaxProbes = 2048;

  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t entry = kFree;
  };

  template <typename Predicate>
  std::optional<std::size_t> probe(std::uint32_t hash, Predicate matches) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t step = 0; step < kMaxProbes; ++step) {
      const std::size_t at = (hash + step) & mask;
      if (slots_[at].entry == kFree || (slots_[at].hash == hash && matches(slots_[at].entry))) return at;
    }
    return std::nullopt;
  }

  std::vector<Slot> slots_;
};

}  // namespace scoria
