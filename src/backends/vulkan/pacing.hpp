// How much to put in one submission, so that no driver's watchdog takes it for a hang. Nothing here touches a device.
// Work is in the unit of step_cost.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace scoria::vulkan {

// Follows the slowest rate that submissions have shown lately.
class Pacer {
 public:
  // A tenth of the 2 seconds that Windows and amdgpu allow, since kernels differ in their rates.
  static constexpr double kTargetSeconds = 0.2;

  explicit Pacer(double first_guess) : least_(first_guess / 64), proven_(first_guess) {}

  double budget() const;
  void observe(double work, double seconds);

 private:
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  double least_;   // a device that another program keeps busy gains nothing from ever smaller pieces
  double proven_;  // the most that any submission has shown to fit the target
  // The least that any has shown to fit: in this period of the device's time, and in earlier ones.
  double ceiling_now_ = kUnlimited;
  double ceiling_before_ = kUnlimited;
  double period_seconds_ = 0;
};

struct DispatchLoad {
  double work = 0;  // taken to be spread evenly
  std::uint64_t workgroups = 0;
};

// A place in a list of dispatches.
struct Cursor {
  std::size_t dispatch = 0;
  std::uint64_t workgroup = 0;

  auto operator<=>(const Cursor&) const = default;
};

struct Piece {
  Cursor end;
  double work = 0;
};

// The next submission. It cuts only a dispatch that exceeds the budget by itself, and takes at least
// `fewest_workgroups` of it: fewer would leave cores idle, and end no sooner.
Piece next_piece(std::span<const DispatchLoad> loads, Cursor from, double budget, std::uint64_t fewest_workgroups);

using Grid = std::array<std::uint32_t, 3>;

struct Box {
  Grid first;
  Grid size;
};

// Boxes of at most `longest_side` that hold the workgroups [begin, end) of a grid, counted with x running fastest.
std::vector<Box> boxes_of(const Grid& grid, std::uint64_t begin, std::uint64_t end, std::uint32_t longest_side);

}  // namespace scoria::vulkan
