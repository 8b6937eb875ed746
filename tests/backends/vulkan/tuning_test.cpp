// GPUs that no test runs on: the tiles chosen for them must meet the needs that the kernels' headers state.
#include "backends/vulkan/tuning.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace scoria::vulkan {
namespace {

std::vector<Capabilities> gpus() {
  const auto gpu = [](const char* name, std::uint32_t cores, std::uint32_t threads, std::uint32_t kib,
                      MatrixShape matrix) {
    return Capabilities{.info = {.name = name, .kind = DeviceInfo::Kind::discrete},
                        .cores = cores,
                        .max_threads = threads,
                        .shared_bytes = kib * 1024,
                        .subgroup_matrix = matrix};
  };
  return {gpu("H100", 132, 1024, 48, {16, 16, 16, 32}),
          gpu("RDNA3, Windows", 96, 1024, 32, {16, 16, 16, 32}),
          gpu("RDNA3, RADV", 12, 1024, 64, {16, 16, 16, 32}),
          gpu("Xe2", 32, 1024, 48, {8, 16, 16, 16}),
          gpu("Arc", 32, 1024, 32, {8, 8, 16, 8}),
          gpu("64 lanes, few threads", 8, 256, 32, {16, 16, 16, 64})};
}

std::vector<ProductShape> products(std::initializer_list<std::uint32_t> token_counts) {
  std::vector<ProductShape> shapes;
  for (const std::uint32_t rows : {4, 576, 960, 4096, 57344, 262144}) {
    for (const std::uint32_t groups : {1, 18, 24, 128, 448, 896}) {
      for (const std::uint32_t tokens : token_counts) {
        shapes.push_back({rows, groups, tokens, 4, true});
        shapes.push_back({rows, groups, tokens, 6, false});
        shapes.push_back({rows, groups, tokens, 16, false});
      }
    }
  }
  return shapes;
}

std::string describe(const Capabilities& gpu, const ProductShape& shape) {
  return fmt::format("{}: {} rows, {} groups, {} tokens, {} bits", gpu.info.name, shape.rows, shape.groups,
                     shape.tokens, shape.bits);
}

TEST(Tuning, MatvecTilesFit) {
  for (const Capabilities& gpu : gpus()) {
    for (const ProductShape& shape : products({1, 2, 4, 8})) {
      SCOPED_TRACE(describe(gpu, shape));
      const MatvecTile tile = Tuning(gpu).matvec(shape);
      ASSERT_LE(tile.threads, gpu.max_threads);
      ASSERT_LE(shape.tokens * tile.rows / 4, tile.threads);
      ASSERT_GT(tile.chunk, 0U);
      ASSERT_TRUE(tile.chunk == shape.groups || tile.chunk % (tile.ahead * tile.threads / tile.rows) == 0);
      const std::uint32_t staged = shape.tokens * tile.chunk * (shape.int8 ? 48 : 128);
      const std::uint32_t floats = shape.tokens * tile.threads + tile.threads + 16 + 2 * shape.tokens;
      ASSERT_LE(staged + 4 * floats, gpu.shared_bytes);
    }
  }
}

TEST(Tuning, CooperativeMatmulTilesFit) {
  for (const Capabilities& gpu : gpus()) {
    for (const ProductShape& shape : products({16, 32, 64, 128, 512})) {
      SCOPED_TRACE(describe(gpu, shape));
      const MatrixShape& matrix = gpu.subgroup_matrix;
      const MatmulTile tile = Tuning(gpu).matmul(shape, Tier::coopmat);
      ASSERT_LE(tile.threads, gpu.max_threads);
      ASSERT_EQ(tile.own_tokens % matrix.m + tile.own_rows % matrix.n, 0U);
      const std::uint32_t operands = (tile.rows + tile.tokens) * (4 * tile.step + 1);
      const std::uint32_t strips = tile.threads / matrix.threads * matrix.m * (tile.own_rows / 4 + 1);
      ASSERT_LE(16 * std::max(operands, strips), gpu.shared_bytes);
    }
  }
}

}  // namespace
}  // namespace scoria::vulkan
