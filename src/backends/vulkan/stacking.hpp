// The order of the rows in a device matrix. It stacks parts, which are projections of one input or experts, and orders
// each part's rows so that a quad holds all that its epilogue combines: two gates and their two ups, or two RoPE pairs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/vulkan/repack.hpp"
#include "graph/plan.hpp"

namespace scoria::vulkan {

// Points into a plan. All but `weight` may be null.
struct Part {
  const Weight* weight = nullptr;
  const Weight* bias = nullptr;
  const Weight* up = nullptr;
  const Weight* up_bias = nullptr;
  const Rope* rope = nullptr;

  // Whole quads, and twice as many if it is gated.
  std::int64_t stacked_rows() const;
  bool is_reordered() const { return rope != nullptr && rope->pairing == Rope::Pairing::halves; }
};

template <typename T>
const T* pointer_to(const std::optional<T>& value) {
  return value ? &*value : nullptr;
}

Part part_of(const op::Projection& projection);

// Parts of one type and width.
class Stack {
 public:
  explicit Stack(std::vector<Part> parts);

  std::span<const Part> parts() const { return parts_; }
  std::int64_t rows() const { return ends_.back(); }
  bool has_bias() const;

  // Where a tile's rows are in their files; null for padding.
  std::array<const std::byte*, kTileRows> sources_of(std::int64_t tile) const;
  // In the same order, with zeros for parts that have none.
  std::vector<float> biases() const;

 private:
  std::vector<Part> parts_;
  std::vector<std::int64_t> ends_;  // of each part's rows
};

template <typename Items, typename MakePart>
Stack stack_of(const Items& items, MakePart make_part) {
  std::vector<Part> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(make_part(item));
  return Stack(std::move(parts));
}

}  // namespace scoria::vulkan
