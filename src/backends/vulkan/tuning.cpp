// The choices for GPUs were measured on an H100, and scale with the number of cores and the shared memory.
#include "backends/vulkan/tuning.hpp"

#include <algorithm>
#include <bit>

#include "base/math.hpp"
#include "graph/step.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kVectorBytes = 16;

// More would leave room for too few workgroups on a core.
constexpr std::uint32_t kMatvecSharedBytes = 32 * 1024;

constexpr std::uint32_t kMaxSplits = 64;

std::uint32_t largest_divisor(std::uint32_t number, std::uint32_t limit) {
  while (number % limit != 0) --limit;
  return limit;
}

// Of the square of results that a subgroup makes. A thread can hold about 128 sums.
std::uint32_t own_side(const MatrixShape& matrix) {
  return std::min(2 * matrix.threads, 64U);
}

}  // namespace

MatvecTile Tuning::matvec(const ProductShape& shape) const {
  MatvecTile tile{.threads = 256, .ahead = shape.bits > 8 ? 1U : 2U};
  // Each workgroup stages the whole input, so they are as tall as still gives every core nearly two.
  tile.rows = std::clamp(std::bit_floor(shape.rows * shape.repeats * 5 / (9 * caps_.cores)), 8U, 64U);
  // A few workgroups with long rows keep too few loads in flight.
  const bool one_wave = ceil_div(shape.rows, tile.rows) * shape.repeats <= 2 * caps_.cores;
  if (one_wave && shape.tokens == 1 && shape.groups * tile.rows >= 2048 && caps_.max_threads >= 512) tile.threads = 512;

  const std::uint32_t sums_bytes = (tile.threads * (shape.tokens + 1) + 64) * 4;
  const std::uint32_t group_bytes = shape.tokens * (shape.int8 ? 3 : 8) * kVectorBytes;
  const std::uint32_t room = (kMatvecSharedBytes - sums_bytes) / group_bytes;
  if (shape.groups <= room) {
    tile.chunk = shape.groups;
    return tile;
  }
  const auto turn = [&] { return tile.ahead * tile.threads / tile.rows; };
  if (turn() > room) tile.ahead = 1;
  while (turn() > room) tile.rows *= 2;
  tile.chunk = room / turn() * turn();
  return tile;
}

std::uint32_t Tuning::expert_tile_tokens(const ExpertLoad& load, Tier tier) const {
  const bool on_matrices = tier >= Tier::coopmat;
  const std::uint32_t most = on_matrices ? 2 * own_side(caps_.subgroup_matrix) : 64;
  return std::clamp(std::bit_ceil(load.choices * 3 / (2 * load.experts)), on_matrices ? 16U : 32U, most);
}

MatmulTile Tuning::matmul(const ProductShape& shape, Tier tier) const {
  if (tier >= Tier::coopmat) return matmul_coopmat(shape);
  const bool narrow = shape.tokens <= 32;
  MatmulTile tile{.tokens = narrow ? 32U : 64U,
                  .rows = shape.int8 && !narrow ? 64U : 128U,
                  .step = shape.int8 && !narrow ? 2U : 1U};
  tile.threads = tile.rows / 4 * tile.tokens / 8;
  return tile;
}

MatmulTile Tuning::matmul_coopmat(const ProductShape& shape) const {
  const MatrixShape& matrix = caps_.subgroup_matrix;
  const std::uint32_t own = own_side(matrix);
  MatmulTile tile{.tokens = shape.tokens <= own ? own : 2 * own, .rows = 2 * own, .own_tokens = own, .own_rows = own};
  if (shape.tokens < own) {
    tile.tokens = tile.own_tokens = std::max(std::bit_ceil(shape.tokens), matrix.m);
    tile.own_rows = own / 2;
  }
  const auto subgroups = [&] { return tile.tokens / tile.own_tokens * (tile.rows / tile.own_rows); };

  // A core that gets only one workgroup needs more subgroups in it to hide their waits.
  const std::uint32_t strips_bytes = subgroups() * matrix.m * (own / 4 + 1) * kVectorBytes;
  const bool few_tiles =
      ceil_div(shape.tokens, tile.tokens) * ceil_div(shape.rows, tile.rows) * shape.repeats <= caps_.cores;
  if (few_tiles && tile.own_tokens == own && 2 * strips_bytes <= caps_.shared_bytes &&
      2 * subgroups() * matrix.threads <= caps_.max_threads) {
    tile.own_tokens /= 2;
  }
  tile.threads = subgroups() * matrix.threads;

  const std::uint32_t two_groups_bytes = (tile.rows + tile.tokens) * 9 * kVectorBytes;
  tile.step = shape.bits <= 8 && two_groups_bytes <= caps_.shared_bytes ? 2 : 1;
  return tile;
}

AttentionTile Tuning::attention(const AttentionShape& shape) const {
  AttentionTile tile{.threads = 4 * kPageTokens};
  const std::uint32_t most_queries = shape.head_dim <= 256 ? 8 : 4;  // for registers and shared memory
  const std::uint32_t sharing_heads = largest_divisor(shape.heads / shape.kv_heads, most_queries);
  if (shape.tokens > kFewTokens) {
    tile.heads = sharing_heads;
    tile.tokens = std::bit_floor(most_queries / sharing_heads);
  } else if (shape.keys > kShortDepth) {
    tile.heads = sharing_heads;
    const std::uint32_t wanted = 2 * caps_.cores / (shape.heads / tile.heads * shape.tokens);
    tile.splits = std::clamp(std::min(wanted, ceil_div(shape.keys, kPageTokens)), 1U, kMaxSplits);
  }
  return tile;
}

std::optional<AttentionTile> Tuning::attention_coopmat(const AttentionShape& shape, Tier tier) const {
  const MatrixShape& matrix = caps_.subgroup_matrix;
  if (shape.head_dim % matrix.k != 0 || shape.head_dim % matrix.n != 0) return std::nullopt;
  const bool in_registers = tier == Tier::coopmat2;
  AttentionTile tile{.threads = 4 * matrix.threads, .tokens = 4 * matrix.m};
  const std::uint32_t fewest_keys = std::max(tile.tokens / 2, 8 * matrix.threads / matrix.m);
  for (tile.keys = (in_registers ? 4 : 2) * matrix.m; tile.keys >= fewest_keys; tile.keys /= 2) {
    const std::uint32_t per_query = in_registers ? matrix.n / 4 + 1 : 3 * tile.keys / 8 + 2;
    const std::uint32_t vectors = 2 * tile.keys * (shape.head_dim / 8 + 1) + tile.tokens * per_query;
    if (vectors * kVectorBytes <= caps_.shared_bytes) return tile;
  }
  return std::nullopt;
}

std::uint32_t Tuning::lone_workgroup_threads() const {
  return is_software() ? 256 : std::min(std::bit_floor(caps_.max_threads), 1024U);
}

// A software driver takes 10 to 30 seconds to compile an unrolled kernel and 1 for a rolled one, which runs up to ten
// times slower. Only the products of a real model earn that back. Long attention needs it for another reason: lavapipe
// silently ends a kernel's loops after 65,535 turns in all.
bool Tuning::unrolls(std::uint64_t weight_bytes, std::uint64_t keys) const {
  return !is_software() || weight_bytes >= 300'000 || keys > 2048;
}

// About 50 ms of a slow core's time, without and with matrix units.
std::uint64_t Tuning::flops_per_submission(Tier tier) const {
  constexpr std::uint64_t kGiga = 1'000'000'000;
  return kGiga * caps_.cores * (tier >= Tier::coopmat ? 16 : 2);
}

}  // namespace scoria::vulkan
