// GPUs that no test runs on: every tile that is offered for them must meet the needs that the kernels' headers state.
#include "backends/vulkan/tiles.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace scoria::vulkan {
namespace {

std::vector<Capabilities> gpus() {
  const auto gpu = [](const char* name, std::uint32_t cores, std::uint32_t threads, std::uint32_t kib,
                      MatrixShape matrix) {
    return Capabilities{.info = {.name = name, .kind = DeviceInfo::Kind::discrete},
                        .cores = cores,
                        .max_threads = threads,
                        .shared_bytes = kib * 1024,
                        .subgroup_matrix = matrix,
                        .has_native_matrices = std::string_view(name) == "H100"};
  };
  return {gpu("H100", 132, 1024, 48, {16, 16, 16, 32}),
          gpu("RDNA3, Windows", 96, 1024, 32, {16, 16, 16, 32}),
          gpu("RDNA3, RADV", 12, 1024, 64, {16, 16, 16, 32}),
          gpu("Xe2", 32, 1024, 48, {8, 16, 16, 16}),
          gpu("Arc", 32, 1024, 32, {8, 8, 16, 8}),
          gpu("64 lanes, few threads", 8, 256, 32, {16, 16, 16, 64}),
          gpu("4 or 128 lanes, which get no matrix tier", 4, 1024, 32, {}),
          gpu("lavapipe, 8 lanes", 2, 1024, 32, {8, 8, 8, 8})};
}

std::vector<Tier> tiers_of(const Capabilities& gpu) {
  return gpu.subgroup_matrix.m == 0 ? std::vector{Tier::dot} : std::vector{Tier::dot, Tier::coopmat, Tier::coopmat2};
}

std::vector<ProductShape> products(std::initializer_list<std::uint32_t> token_counts) {
  std::vector<ProductShape> shapes;
  for (const std::uint32_t rows : {4, 576, 960, 4096, 57344, 262144}) {
    for (const std::uint32_t groups : {1, 18, 24, 128, 448, 896}) {
      for (const std::uint32_t tokens : token_counts) {
        shapes.push_back({rows, groups, tokens, 4, true});
        shapes.push_back({rows, groups, tokens, 6, false});
        shapes.push_back({rows, groups, tokens, 32, false});
      }
    }
  }
  return shapes;
}

void expect_fit(const Capabilities& gpu, const ProductShape& shape, const MatvecTile& tile) {
  ASSERT_LE(tile.threads, gpu.max_threads);
  ASSERT_LE(shape.tokens * tile.rows / 4, tile.threads);
  ASSERT_EQ(tile.rows % 4 + tile.threads % tile.rows, 0U);
  ASSERT_GT(tile.chunk, 0U);
  ASSERT_TRUE(tile.chunk == shape.groups || tile.chunk % (tile.ahead * tile.threads / tile.rows) == 0);
  const std::uint32_t staged = shape.tokens * tile.chunk * (shape.int8 ? 48 : 128);
  const std::uint32_t floats = shape.tokens * tile.threads + tile.threads + 16 + 2 * shape.tokens + 2 * 32;
  ASSERT_LE(staged + 4 * floats, gpu.shared_bytes);
}

void expect_fit_on_matrices(const Capabilities& gpu, const MatmulTile& tile) {
  const MatrixShape& matrix = gpu.subgroup_matrix;
  ASSERT_EQ(tile.own_tokens % matrix.m + tile.own_rows % matrix.n + matrix.m * tile.own_rows / 4 % matrix.threads, 0U);
  ASSERT_EQ(tile.threads * tile.own_tokens * tile.own_rows, matrix.threads * tile.tokens * tile.rows);
  const std::uint32_t operands = (tile.rows + tile.tokens) * (4 * tile.step + 1);
  const std::uint32_t strips = tile.threads / matrix.threads * matrix.m * (tile.own_rows / 4 + 1);
  ASSERT_LE(16 * std::max(operands, strips), gpu.shared_bytes);
}

void expect_fit_in_registers(const Capabilities& gpu, const ProductShape& shape, const MatmulTile& tile) {
  ASSERT_TRUE(gpu.has_native_matrices && shape.bits <= 8 && !shape.of_experts);
  ASSERT_EQ(tile.tokens % 8 + tile.rows % 16 + tile.threads % 32, 0U);
  ASSERT_LE(tile.tokens * tile.rows / 4, tile.threads);
  ASSERT_LE(4 * tile.threads / 32 * tile.tokens * tile.rows, gpu.shared_bytes);
}

void expect_fit(const Capabilities& gpu, const ProductShape& shape, const MatmulTile& tile) {
  ASSERT_LE(tile.threads, gpu.max_threads);
  ASSERT_TRUE(tile.split_groups >= shape.groups || (!shape.of_experts && tile.split_groups % tile.step == 0));
  ASSERT_TRUE(!shape.of_experts || tile.tokens == shape.tokens);
  if (tile.in_registers) return expect_fit_in_registers(gpu, shape, tile);
  if (tile.own_rows != 0) return expect_fit_on_matrices(gpu, tile);
  ASSERT_EQ(tile.threads, tile.rows / 4 * tile.tokens / tile.own_tokens);
  ASSERT_GE(tile.threads, tile.rows * tile.step);
  ASSERT_LE((tile.rows + tile.tokens) * tile.step * (shape.int8 ? 48 : 128), gpu.shared_bytes);
}

void expect_fit(const Capabilities& gpu, const AttentionShape& shape, const AttentionTile& tile) {
  const MatrixShape& matrix = gpu.subgroup_matrix;
  ASSERT_LE(tile.threads, gpu.max_threads);
  ASSERT_EQ(shape.heads / shape.kv_heads % tile.heads + 64 % tile.tokens, 0U);
  if (tile.keys == 0) {
    const std::uint32_t floats = tile.tokens * tile.heads * (shape.head_dim + tile.threads) + 8 * tile.threads + 128;
    ASSERT_LE(4 * floats, gpu.shared_bytes);
    return;
  }
  ASSERT_EQ(tile.keys % matrix.k + tile.keys % matrix.n + 64 % tile.keys + matrix.threads % matrix.m, 0U);
  ASSERT_EQ(shape.head_dim % matrix.k + shape.head_dim / tile.splits % matrix.n, 0U);
  ASSERT_LE(2 * std::max(tile.keys * (shape.head_dim + shape.head_dim / tile.splits), tile.tokens * shape.head_dim),
            gpu.shared_bytes);
}

template <typename Shape, typename Tile>
void expect_all_fit(const Capabilities& gpu, const Shape& shape, const std::vector<Tile>& tiles) {
  std::set<std::string> names;
  for (const Tile& tile : tiles) {
    SCOPED_TRACE(gpu.info.name + ": " + describe(shape) + ": " + describe(tile));
    expect_fit(gpu, shape, tile);
    EXPECT_TRUE(names.insert(describe(tile)).second) << "a stored winner could not be told from another";
  }
}

TEST(Tiles, ThoseForAFewTokensFit) {
  for (const Capabilities& gpu : gpus()) {
    for (const ProductShape& shape : products({1, 2, 4, 8})) expect_all_fit(gpu, shape, matvec_tiles(gpu, shape));
  }
}

TEST(Tiles, ThoseForManyTokensFit) {
  for (const Capabilities& gpu : gpus()) {
    for (const Tier tier : tiers_of(gpu)) {
      std::vector<ProductShape> shapes = products({4, 16, 32, 64, 128, 2048});
      for (const std::uint32_t choices : {64, 2048, 4096, 16384}) {
        shapes.push_back({1536, 64, expert_tile_tokens(gpu, 128, choices, tier), 4, true, 190, true});
      }
      for (const ProductShape& shape : shapes) {
        const std::vector<MatmulTile> tiles = matmul_tiles(gpu, shape, tier);
        ASSERT_FALSE(tiles.empty()) << gpu.info.name << ": " << describe(shape);
        expect_all_fit(gpu, shape, tiles);
      }
    }
  }
}

TEST(Tiles, ThoseForAttentionFit) {
  for (const Capabilities& gpu : gpus()) {
    for (const std::uint32_t head_dim : {8, 64, 80, 128, 256, 512}) {
      for (const std::uint32_t kv_heads : {1, 4, 28}) {
        const AttentionShape prompt{head_dim, 28, kv_heads, 512, 8192, true};
        for (const AttentionShape& shape :
             {prompt, {head_dim, 28, kv_heads, 1, 8192}, {head_dim, 28, kv_heads, 32, 256}}) {
          expect_all_fit(gpu, shape, attention_tiles(gpu, shape));
        }
        for (const Tier tier : tiers_of(gpu)) {
          if (tier >= Tier::coopmat) expect_all_fit(gpu, prompt, attention_coopmat_tiles(gpu, prompt, tier));
        }
      }
    }
  }
}

}  // namespace
}  // namespace scoria::vulkan
