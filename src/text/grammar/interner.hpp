#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "text/tokenizer/hash_index.hpp"

namespace scoria::grammar {

// Numbers lists of items from 0 on, and gives equal lists the same number.
template <typename Item>
  requires std::has_unique_object_representations_v<Item>
class Interner {
 public:
  using List = std::span<const Item>;

  std::uint32_t size() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
  std::size_t bytes() const { return items_.size() * sizeof(Item); }

  // Valid until a list is added.
  List operator[](std::uint32_t id) const { return List(items_).subspan(starts_[id], starts_[id + 1] - starts_[id]); }

  std::optional<std::uint32_t> find(List list) const { return find(list, hash(list)); }

  // `list` lies outside the interner.
  std::uint32_t add(List list) {
    const std::uint32_t code = hash(list);
    if (const std::optional<std::uint32_t> known = find(list, code)) return *known;
    if (size() == capacity_) grow();
    enter(code, size());
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(items_.size());
    return size() - 1;
  }

 private:
  static std::uint32_t hash(List list) {
    using Words = std::array<std::uint32_t, sizeof(Item) / 4>;
    std::uint64_t sum = 0;
    for (const Item& item : list) {
      for (const std::uint32_t word : std::bit_cast<Words>(item)) sum = sum * 1'000'003 + word;
    }
    return hash_of_pair(sum, list.size());
  }

  std::optional<std::uint32_t> find(List list, std::uint32_t code) const {
    return index_.find(code, [&](std::int32_t id) { return std::ranges::equal((*this)[id], list); });
  }

  void enter(std::uint32_t code, std::uint32_t id) {
    index_.put(code, static_cast<std::int32_t>(id), [](std::int32_t) { return false; });
  }

  void grow() {
    capacity_ *= 4;
    index_ = HashIndex(capacity_);
    for (std::uint32_t id = 0; id < size(); ++id) enter(hash((*this)[id]), id);
  }

  std::vector<Item> items_;
  std::vector<std::size_t> starts_{0};
  std::size_t capacity_ = 40;
  HashIndex index_{capacity_};
};

}  // namespace scoria::grammar
