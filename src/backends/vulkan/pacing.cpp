#include "backends/vulkan/pacing.hpp"

#include <algorithm>

namespace scoria::vulkan {
namespace {

// A submission shorter than this is much overhead, so it shows only that its work was not too much.
constexpr double kBriefSeconds = Pacer::kTargetSeconds / 10;

// A slow rate is remembered for one to two periods. The budget then doubles with each.
constexpr double kPeriodSeconds = 10;

void add_in_parts(std::vector<Box>& boxes, const Box& box, std::uint32_t longest_side) {
  const auto [width, height, depth] = box.size;
  const auto side = [&](std::uint64_t left) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(left, longest_side));
  };
  for (std::uint32_t z = 0; z < depth; z += side(depth - z)) {
    for (std::uint32_t y = 0; y < height; y += side(height - y)) {
      for (std::uint32_t x = 0; x < width; x += side(width - x)) {
        boxes.push_back({.first = {box.first[0] + x, box.first[1] + y, box.first[2] + z},
                         .size = {side(width - x), side(height - y), side(depth - z)}});
      }
    }
  }
}

}  // namespace

double Pacer::budget() const {
  return std::max(least_, std::min({proven_, ceiling_now_, ceiling_before_}));
}

void Pacer::observe(double work, double seconds) {
  if (seconds >= kBriefSeconds) {
    // A small submission that the desktop has held up must not pass for a very slow one.
    const double counted = std::max(work, budget() / 4);
    ceiling_now_ = std::min(ceiling_now_, counted * kTargetSeconds / seconds);
  }
  proven_ = std::max(proven_, work * kTargetSeconds / std::max(seconds, kBriefSeconds));
  period_seconds_ += seconds;
  if (period_seconds_ < kPeriodSeconds) return;
  ceiling_before_ = std::min(ceiling_now_, 2 * ceiling_before_);
  ceiling_now_ = kUnlimited;
  period_seconds_ = 0;
}

Piece next_piece(std::span<const DispatchLoad> loads, Cursor from, double budget, std::uint64_t fewest_workgroups) {
  Piece piece{.end = from};
  for (Cursor& at = piece.end; at.dispatch < loads.size(); at = {.dispatch = at.dispatch + 1}) {
    const DispatchLoad& load = loads[at.dispatch];
    const std::uint64_t left = load.workgroups - at.workgroup;
    const double each = load.work / static_cast<double>(std::max<std::uint64_t>(load.workgroups, 1));
    const double rest = each * static_cast<double>(left);
    if (piece.work + rest <= budget) {
      piece.work += rest;
      continue;
    }
    const std::uint64_t fitting = rest <= budget ? 0 : static_cast<std::uint64_t>((budget - piece.work) / each);
    if (at != from && fitting < fewest_workgroups) break;
    const std::uint64_t taken = std::min(left, std::max(fitting, fewest_workgroups));
    piece.work += each * static_cast<double>(taken);
    at = taken == left ? Cursor{at.dispatch + 1, 0} : Cursor{at.dispatch, at.workgroup + taken};
    break;
  }
  return piece;
}

std::vector<Box> boxes_of(const Grid& grid, std::uint64_t begin, std::uint64_t end, std::uint32_t longest_side) {
  std::vector<Box> boxes;
  while (begin < end) {
    Box box{.size = {1, 1, 1}};
    std::uint64_t stride = 1;  // of the axis at hand
    std::uint64_t count = 1;   // of the box so far, which grows along an axis only if it fills those before
    for (std::size_t axis = 0; axis < grid.size(); stride *= grid[axis++]) {
      box.first[axis] = static_cast<std::uint32_t>(begin / stride % grid[axis]);
      if (count < stride) continue;
      const std::uint64_t room = grid[axis] - box.first[axis];
      box.size[axis] = static_cast<std::uint32_t>(std::min(room, (end - begin) / stride));
      count *= box.size[axis];
    }
    add_in_parts(boxes, box, longest_side);
    begin += count;
  }
  return boxes;
}

}  // namespace scoria::vulkan
