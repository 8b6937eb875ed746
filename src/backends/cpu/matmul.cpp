// Each task decodes a few rows of the weight, straight from the file's mapping, and uses them for every token.
#include "backends/cpu/matmul.hpp"

#include <algorithm>
#include <vector>

#include "backends/cpu/dot.hpp"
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

void matmul(ThreadPool& pool, Matrix x, const Weight& weight, Matrix out) {
  if (x.rows == 0) return;
  pool.for_each(ceil_div(weight.rows, kBlockRows), [&](std::int64_t task) {
    thread_local std::vector<float> decoded;
    decoded.resize(std::max(decoded.size(), static_cast<std::size_t>(kBlockRows * weight.cols)));
    const std::int64_t first = task * kBlockRows;
    const Matrix block{.data = decoded.data(), .rows = std::min(kBlockRows, weight.rows - first), .cols = weight.cols};
    weight.type->decode(weight.row(first), block.all());
    multiply_block(x, block, out, first);
  });
}

}  // namespace scoria::cpu
