#include <fmt/format.h>

#include "backends/vulkan/tiles.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kChunk = kDeltaChunkTokens;
constexpr std::uint32_t kSubgroupColumns = 16;

}  // namespace

std::uint32_t delta_record_bytes(const DeltaShape& shape) {
  return (2 * kChunk * shape.key_dim + 2 * kChunk * kChunk) * 2 + 2 * kChunk * 4;
}

std::vector<DeltaTile> delta_tiles(const Capabilities& caps, const DeltaShape& shape, Tier tier) {
  std::vector<DeltaTile> tiles;
  if (tier >= Tier::coopmat && shape.in_runs && shape.tokens >= 2 * kChunk && shape.key_dim % kChunk == 0) {
    for (const std::uint32_t subgroups : {2, 4}) {
      const DeltaTile tile{.threads = subgroups * caps.subgroup_matrix.threads,
                           .columns = subgroups * kSubgroupColumns,
                           .chunked = true};
      const std::uint32_t padding_and_strips = 4 * kChunk + subgroups * kChunk * 9;
      const bool fits = delta_record_bytes(shape) + padding_and_strips * kVectorBytes <= caps.shared_bytes;
      if (fits && shape.value_dim % tile.columns == 0) tiles.push_back(tile);
    }
  }
  tiles.insert(tiles.end(),
               {{.threads = 128, .columns = 32}, {.threads = 256, .columns = 32}, {.threads = 128, .columns = 16}});
  return tiles;
}

std::string describe(const DeltaShape& shape) {
  return fmt::format("{} heads of {}x{} tokens={}{}", shape.heads, shape.key_dim, shape.value_dim, shape.tokens,
                     shape.in_runs ? " in runs" : "");
}

std::string describe(const DeltaTile& tile) {
  return fmt::format("threads={} columns={}{}", tile.threads, tile.columns, tile.chunked ? " chunked" : "");
}

}  // namespace scoria::vulkan
