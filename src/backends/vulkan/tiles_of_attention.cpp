// The defaults were measured on an H100, and scale with the number of cores and the shared memory.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/vulkan/tiles.hpp"
#include "base/add_once.hpp"
#include "base/math.hpp"
#include "graph/step.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kThreads = 4 * kPageTokens;
constexpr std::uint32_t kMaxSplits = 64;

std::uint32_t largest_divisor(std::uint32_t number, std::uint32_t limit) {
  while (number % limit != 0) --limit;
  return limit;
}

// For one token a workgroup, with the context split until there are about `wanted` workgroups.
AttentionTile split_for(std::uint32_t wanted, std::uint32_t heads, const AttentionShape& shape) {
  const std::uint32_t splits =
      std::min(wanted / (shape.heads / heads * shape.tokens), ceil_div(shape.keys, kPageTokens));
  return {.threads = kThreads, .heads = heads, .splits = std::clamp(splits, 1U, kMaxSplits)};
}

}  // namespace

std::vector<AttentionTile> attention_tiles(const Capabilities& caps, const AttentionShape& shape) {
  const std::uint32_t most_queries = shape.head_dim <= 256 ? 8 : 4;  // for registers and shared memory
  const auto sharing = [&](std::uint32_t most) { return largest_divisor(shape.heads / shape.kv_heads, most); };
  std::vector<AttentionTile> tiles;
  if (shape.in_runs) {
    for (const std::uint32_t queries : {most_queries, most_queries / 2}) {
      add_once(tiles,
               {.threads = kThreads, .tokens = std::bit_floor(queries / sharing(queries)), .heads = sharing(queries)});
    }
    return tiles;
  }
  // Up to here a head's whole context is cheaper for one workgroup than a second stage to merge splits.
  if (shape.keys <= kShortDepth) {
    const std::uint32_t spare = shape.heads * shape.tokens / (2 * caps.cores);
    tiles.push_back(split_for(0, sharing(std::clamp(spare, 1U, most_queries)), shape));
  }
  // More heads read the cache fewer times, but past these the arithmetic takes longer than the reading.
  for (const std::uint32_t heads : {sharing(shape.head_dim <= 128 ? 4 : 2), sharing(2), sharing(most_queries), 1U}) {
    for (const std::uint32_t per_core : {2, 1, 4, 0}) add_once(tiles, split_for(per_core * caps.cores, heads, shape));
  }
  return tiles;
}

std::vector<AttentionTile> attention_coopmat_tiles(const Capabilities& caps, const AttentionShape& shape, Tier tier) {
  const MatrixShape& matrix = caps.subgroup_matrix;
  const bool in_registers = tier == Tier::coopmat2;
  std::vector<AttentionTile> tiles;
  const auto add = [&](std::uint32_t subgroups, std::uint32_t splits, std::uint32_t keys) {
    const AttentionTile tile{
        .threads = subgroups * matrix.threads, .tokens = subgroups * matrix.m, .splits = splits, .keys = keys};
    const std::uint32_t unit = std::max(matrix.k, matrix.n);
    if (shape.head_dim % (splits * unit) != 0 || keys < std::max(8 * matrix.threads / matrix.m, unit)) return;
    const std::uint32_t pitch = shape.head_dim / 8 + 1;
    const std::uint32_t staged = std::max(keys * (pitch + shape.head_dim / splits / 8 + 1), tile.tokens * pitch);
    const std::uint32_t per_query = in_registers ? matrix.n / 4 + 1 : 3 * keys / 8 + 2;
    if ((staged + tile.tokens * per_query) * kVectorBytes <= caps.shared_bytes) add_once(tiles, tile);
  };
  // A thread holds sums for about 128 dims, and a wider head leaves room for fewer keys.
  const std::uint32_t splits = std::bit_ceil(ceil_div(shape.head_dim, 128U));
  const std::uint32_t most_keys = (in_registers && splits == 1 ? 4 : 2) * matrix.m;
  for (const std::uint32_t subgroups : {4, 2}) {
    for (const std::uint32_t parts : {splits, 2 * splits, std::max(splits / 2, 1U)}) {
      for (const std::uint32_t keys : {most_keys, most_keys / 2}) add(subgroups, parts, keys);
    }
  }
  return tiles;
}

// Contexts of about the same length share their winners.
std::string describe(const AttentionShape& shape) {
  return fmt::format("{}/{} heads of {}{} tokens={}{} keys={}", shape.heads, shape.kv_heads, shape.head_dim,
                     shape.int8 ? " int8" : "", shape.tokens, shape.in_runs ? " in runs" : "",
                     shape.keys <= kShortDepth ? "few"
                     : shape.keys <= 2048      ? "some"
                                               : "many");
}

std::string describe(const AttentionTile& tile) {
  return fmt::format("tokens={} heads={} splits={} keys={}", tile.tokens, tile.heads, tile.splits, tile.keys);
}

}  // namespace scoria::vulkan
