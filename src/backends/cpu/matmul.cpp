// Each task decodes a few rows of the weight, straight from the file's mapping, and uses them for every token.
#include "backends/cpu/matmul.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/dot.hpp"
#include "backends/cpu/parallel.hpp"
#include "backends/cpu/scratch.hpp"
#include "base/math.hpp"

namespace scoria::cpu {
namespace {

constexpr int kTileTokens = 3;  // with kTileRows, fills the 16 vector registers of AVX2
constexpr int kTileRows = 4;
constexpr std::int64_t kBlockRows = 16;

template <int Tokens>
[[gnu::always_inline]] inline void multiply_tokens(const float* x, Matrix block, float* out, std::int64_t out_stride) {
  std::int64_t row = 0;
  for (; row + kTileRows <= block.rows; row += kTileRows) {
    dot_tile<Tokens, kTileRows>(x, block.row(row).data(), block.cols, out + row, out_stride);
  }
  for (; row < block.rows; ++row) dot_tile<Tokens, 1>(x, block.row(row).data(), block.cols, out + row, out_stride);
}

SCORIA_VECTORIZED void multiply_block(Matrix x, Matrix block, Matrix out, std::int64_t first_col) {
  std::int64_t token = 0;
  for (; token + kTileTokens <= x.rows; token += kTileTokens) {
    multiply_tokens<kTileTokens>(x.row(token).data(), block, &out.row(token)[first_col], out.cols);
  }
  for (; token < x.rows; ++token) multiply_tokens<1>(x.row(token).data(), block, &out.row(token)[first_col], out.cols);
}

}  // namespace

void matmul(ThreadPool& pool, std::span<const Multiplication> batch) {
  if (batch.empty()) return;
  const std::int64_t rows = batch.front().weight->rows;
  const std::int64_t blocks = ceil_div(rows, kBlockRows);
  parallel_for(pool, std::ssize(batch) * blocks, [&](std::int64_t task) {
    thread_local Scratch scratch;
    const auto& [x, weight, out] = batch[task / blocks];
    const std::int64_t first = task % blocks * kBlockRows;
    multiply_block(x, scratch.decode(*weight, first, std::min(kBlockRows, rows - first)), out, first);
  });
}

void matmul(ThreadPool& pool, Matrix x, const Weight& weight, Matrix out) {
  if (x.rows > 0) matmul(pool, std::array{Multiplication{.x = x, .weight = &weight, .out = out}});
}

}  // namespace scoria::cpu
