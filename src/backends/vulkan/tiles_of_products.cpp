// The defaults were measured on an H100, and scale with the number of cores and the shared memory.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/vulkan/tiles.hpp"
#include "base/add_once.hpp"
#include "base/math.hpp"
#include "graph/plan.hpp"

namespace scoria::vulkan {
namespace {

// More would leave room for too few workgroups on a core.
constexpr std::uint32_t kMatvecSharedBytes = 32 * 1024;

// Sets the chunk to what shared memory holds, and makes the tile taller if even one turn over the groups does not fit.
MatvecTile fitted(MatvecTile tile, const ProductShape& shape) {
  const std::uint32_t routing_bytes = shape.of_experts ? 8 * kMaxExperts + 16 * kMaxChosenExperts : 0;
  const std::uint32_t sums_bytes = (tile.threads * (shape.tokens + 1) + 128) * 4 + routing_bytes;
  const std::uint32_t group_bytes = shape.tokens * (shape.int8 ? 3 : 8) * kVectorBytes;
  const std::uint32_t room = (kMatvecSharedBytes - sums_bytes) / group_bytes;
  if (shape.groups <= room) {
    tile.chunk = shape.groups;
    return tile;
  }
  const auto turn = [&] { return tile.ahead * tile.threads / tile.rows; };
  while (turn() > room && tile.ahead > 1) tile.ahead /= 2;
  while (turn() > room) tile.rows *= 2;
  tile.chunk = room / turn() * turn();
  return tile;
}

MatvecTile default_matvec(const Capabilities& caps, const ProductShape& shape) {
  MatvecTile tile{.threads = 256, .ahead = shape.bits > 8 ? 1U : 2U};
  // Each workgroup stages the whole input, so they are as tall as still gives every core nearly two.
  tile.rows = std::clamp(std::bit_floor(shape.rows * shape.repeats * 5 / (9 * caps.cores)), 8U, 64U);
  // A few workgroups with long rows keep too few loads in flight.
  const bool one_wave = ceil_div(shape.rows, tile.rows) * shape.repeats <= 2 * caps.cores;
  if (one_wave && shape.tokens == 1 && shape.groups * tile.rows >= 2048 && caps.max_threads >= 512) tile.threads = 512;
  // The input of several tokens fills shared memory in chunks, and fewer lanes to a row waste less of each.
  if (shape.tokens > 2) tile = {.threads = 128, .rows = std::max(tile.rows, 16U), .ahead = tile.ahead};
  return fitted(tile, shape);
}

// Of the square of results that a subgroup makes. A thread can hold about 128 sums.
std::uint32_t own_side(const MatrixShape& matrix) {
  return std::min(2 * matrix.threads, 64U);
}

std::uint32_t workgroups_of(const MatmulTile& tile, const ProductShape& shape) {
  return ceil_div(shape.tokens, tile.tokens) * ceil_div(shape.rows, tile.rows) * shape.repeats;
}

// Splits the sums until there are about `wanted` workgroups, but not so far that adding the pieces outweighs them.
MatmulTile split_for(std::uint32_t wanted, MatmulTile tile, const ProductShape& shape) {
  const std::uint32_t shortest = std::max(2 * tile.step, std::min(shape.tokens / 4, 16U));
  const std::uint32_t most = shape.of_experts ? 1 : std::max(shape.groups / shortest, 1U);
  const std::uint32_t splits = std::clamp(wanted / workgroups_of(tile, shape), 1U, most);
  tile.split_groups = splits == 1 ? shape.groups : round_up(ceil_div(shape.groups, splits), tile.step);
  return tile;
}

// The tiles as they are, each with the sums split by default, and then more and less.
std::vector<MatmulTile> with_splits(const std::vector<MatmulTile>& whole, const Capabilities& caps,
                                    const ProductShape& shape, bool on_matrices) {
  const std::uint32_t wanted = caps.cores * (shape.tokens <= 32 || !on_matrices ? 4 : 2);
  std::vector<MatmulTile> tiles;
  for (const std::uint32_t workgroups : {wanted, wanted / 2, 2 * wanted}) {
    for (const MatmulTile& tile : whole) add_once(tiles, split_for(workgroups, tile, shape));
  }
  return tiles;
}

std::vector<MatmulTile> plain_tiles(const Capabilities& caps, const ProductShape& shape) {
  std::vector<MatmulTile> tiles;
  const auto add = [&](std::uint32_t tokens, std::uint32_t rows, std::uint32_t step, std::uint32_t own_tokens) {
    const MatmulTile tile{rows / 4 * tokens / own_tokens, tokens, rows, step, own_tokens};
    const std::uint32_t bytes = (rows + tokens) * step * (shape.int8 ? 3 : 8) * kVectorBytes;
    const bool suits = shape.of_experts ? tokens == shape.tokens : tokens <= std::max(shape.tokens, 32U);
    if (suits && tile.threads >= rows * step && tile.threads <= caps.max_threads && bytes <= caps.shared_bytes) {
      add_once(tiles, tile);
    }
  };
  if (shape.int8) add(64, 64, 2, 8);
  add(64, 128, 1, 16);
  add(64, 128, 1, 8);
  add(128, 128, shape.int8 ? 2 : 1, 16);
  add(128, 64, shape.int8 ? 2 : 1, 16);
  add(64, 64, 1, 16);
  add(32, 128, 1, 8);
  add(64, 64, 1, 8);
  add(32, 64, 1, 8);
  add(64, 128, 2, 8);
  return tiles;
}

class MatrixTiles {
 public:
  MatrixTiles(const Capabilities& caps, const ProductShape& shape)
      : caps_(caps), matrix_(caps.subgroup_matrix), shape_(shape), side_(own_side(matrix_)) {}

  std::vector<MatmulTile> list() && {
    const std::uint32_t tokens = std::clamp(std::bit_ceil(shape_.tokens), matrix_.m, 2 * side_);
    if (tokens < side_) {
      add_narrow(tokens);
    } else {
      add_wide(tokens);
    }
    return std::move(tiles_);
  }

 private:
  // Bandwidth sets the speed: many small subgroups, and many loads in flight.
  void add_narrow(std::uint32_t tokens) {
    for (const std::uint32_t step : {2, 4}) {
      add(tokens, 2 * side_, tokens, side_ / 2, step);
      add(tokens, side_, tokens, side_ / 4, step);
      add(tokens, 2 * side_, tokens, side_ / 4, step);
    }
    add(tokens, side_, tokens, side_ / 2, 2);
  }

  void add_wide(std::uint32_t tokens) {
    // Where even split sums leave cores idle, tiles must be smaller. A core that gets only one workgroup needs more
    // subgroups in it to hide their waits.
    const MatmulTile largest = split_for(2 * caps_.cores, {.tokens = tokens, .rows = 2 * side_, .step = 2}, shape_);
    const std::uint32_t workgroups = workgroups_of(largest, shape_) * ceil_div(shape_.groups, largest.split_groups);
    if (2 * workgroups <= caps_.cores && !shape_.of_experts) add(side_, side_, side_ / 2, side_ / 2, 2);
    if (workgroups <= caps_.cores) add(tokens, 2 * side_, side_ / 2, side_, 2);
    if (tokens == side_) add(tokens, 2 * side_, side_, side_ / 2, 2);
    add(tokens, 2 * side_, side_, side_, 2);
    add(tokens, 2 * side_, side_ / 2, side_, 2);
    add(tokens, 2 * side_, side_, side_ / 2, 2);
    add(tokens, side_, side_ / 2, side_ / 2, 2);
    add(tokens, side_, side_, side_ / 2, 2);
    add(tokens, 2 * side_, side_, side_, 1);
    if (shape_.of_experts) return;
    add(side_, 2 * side_, side_ / 2, side_, 2);
    add(side_, side_, side_ / 2, side_ / 2, 2);
    if (shape_.tokens >= 4 * side_) add(4 * side_, 2 * side_, side_, side_, 1);
    if (shape_.tokens >= 4 * side_) add(4 * side_, side_, side_, side_, 2);
  }

  void add(std::uint32_t tokens, std::uint32_t rows, std::uint32_t own_tokens, std::uint32_t own_rows,
           std::uint32_t step) {
    if (own_tokens % matrix_.m != 0 || own_rows % matrix_.n != 0) return;
    const std::uint32_t subgroups = tokens / own_tokens * (rows / own_rows);
    const auto fits = [&](std::uint32_t vectors) { return vectors * kVectorBytes <= caps_.shared_bytes; };
    if (shape_.bits > 8) step /= 2;  // floats fill the registers sooner
    while (step > 1 && !fits((rows + tokens) * (4 * step + 1))) step /= 2;
    step = std::max(step, 1U);
    if (!fits((rows + tokens) * (4 * step + 1)) || !fits(subgroups * matrix_.m * (own_rows / 4 + 1))) return;
    if (subgroups * matrix_.threads > caps_.max_threads) return;
    add_once(tiles_, {subgroups * matrix_.threads, tokens, rows, step, own_tokens, own_rows});
  }

  const Capabilities& caps_;
  const MatrixShape& matrix_;
  const ProductShape& shape_;
  std::uint32_t side_;
  std::vector<MatmulTile> tiles_;
};

// Short tiles make many workgroups, which hide each other's waits. Where they are few, each needs more subgroups.
std::vector<MatmulTile> register_tiles(const Capabilities& caps, const ProductShape& shape) {
  constexpr std::uint32_t kMostTokens = 16;  // with more, the input is better shared through shared memory
  std::vector<MatmulTile> tiles;
  if (!caps.has_native_matrices || shape.tokens > kMostTokens || shape.bits > 8 || shape.of_experts) return tiles;
  const std::uint32_t tokens = round_up(shape.tokens, kNativeMatrix.n);
  const auto add = [&](std::uint32_t rows, std::uint32_t subgroups) {
    subgroups = std::min(subgroups, std::max(std::bit_floor(shape.groups / 4), 4U));
    const std::uint32_t threads = subgroups * kNativeMatrix.threads;
    if (tokens * rows / 4 > threads || sizeof(float) * subgroups * tokens * rows > caps.shared_bytes) return;
    add_once(tiles,
             {.threads = threads, .tokens = tokens, .rows = rows, .split_groups = shape.groups, .in_registers = true});
  };
  const std::uint32_t per_core = shape.rows / (kNativeMatrix.m * caps.cores);
  add(kNativeMatrix.m, per_core == 0 ? 16 : per_core < 8 ? 8 : 4);
  for (const std::uint32_t rows : {kNativeMatrix.m, 2 * kNativeMatrix.m}) {
    for (const std::uint32_t subgroups : {8, 4, 16}) add(rows, subgroups);
  }
  return tiles;
}

}  // namespace

std::vector<MatvecTile> matvec_tiles(const Capabilities& caps, const ProductShape& shape) {
  const MatvecTile first = default_matvec(caps, shape);
  std::vector<MatvecTile> tiles{first};
  for (const std::uint32_t ahead : {first.ahead, 2 * first.ahead}) {
    for (const std::uint32_t rows : {first.rows, first.rows / 2, 2 * first.rows}) {
      for (const std::uint32_t threads : {256U, 128U, 512U}) {
        const MatvecTile tile = fitted({.threads = threads, .rows = rows, .ahead = ahead}, shape);
        const bool finishes_all = tile.rows * std::max(shape.tokens, 4U) <= 4 * threads;
        if (threads <= caps.max_threads && finishes_all) add_once(tiles, tile);
      }
    }
  }
  return tiles;
}

std::vector<MatmulTile> matmul_tiles(const Capabilities& caps, const ProductShape& shape, Tier tier) {
  const bool on_matrices = tier >= Tier::coopmat;
  std::vector<MatmulTile> tiles = tier == Tier::coopmat2 ? register_tiles(caps, shape) : std::vector<MatmulTile>();
  const std::vector<MatmulTile> whole = on_matrices ? MatrixTiles(caps, shape).list() : plain_tiles(caps, shape);
  for (const MatmulTile& tile : with_splits(whole, caps, shape, on_matrices)) tiles.push_back(tile);
  return tiles;
}

// Half as much again as the mean, since experts are not chosen evenly.
std::uint32_t expert_tile_tokens(const Capabilities& caps, std::uint32_t experts, std::uint32_t choices, Tier tier) {
  const bool on_matrices = tier >= Tier::coopmat;
  const std::uint32_t most = on_matrices ? 2 * own_side(caps.subgroup_matrix) : 64;
  return std::clamp(std::bit_ceil(choices * 3 / (2 * experts)), on_matrices ? 16U : 32U, most);
}

std::string describe(const ProductShape& shape) {
  return fmt::format("{}x{} {}-bit{} tokens={}{}", shape.rows, shape.groups * 32, shape.bits, shape.int8 ? " int8" : "",
                     shape.tokens,
                     shape.of_experts || shape.repeats > 1 ? fmt::format(" repeats={}", shape.repeats) : "");
}

std::string describe(const MatvecTile& tile) {
  return fmt::format("threads={} rows={} ahead={}", tile.threads, tile.rows, tile.ahead);
}

std::string describe(const MatmulTile& tile) {
  if (tile.in_registers) return fmt::format("in registers threads={} rows={}", tile.threads, tile.rows);
  return fmt::format("{}x{} own={}x{} step={} groups={}", tile.tokens, tile.rows, tile.own_tokens,
                     tile.own_rows == 0 ? 4 : tile.own_rows, tile.step, tile.split_groups);
}

}  // namespace scoria::vulkan
