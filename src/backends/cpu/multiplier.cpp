#include "backends/cpu/multiplier.hpp"

#include <algorithm>
#include <numeric>

namespace scoria::cpu {
namespace {

// A piece's sums, and a block of its tokens, stay in the second-level cache.
constexpr std::int64_t kMostSums = 32768;
constexpr std::int64_t kMostTokens = 256;

constexpr std::int64_t kStreamingTokens = 8;  // reading a weight from memory costs as much as using it for this many
constexpr std::int64_t kLeastWork = 1 << 18;  // of a piece, in products
constexpr std::int64_t kFloatBlockRows = 16;

std::int64_t work_in_row(const Multiplication& each, std::int64_t tokens) {
  return each.x.floats.cols * (each.up != nullptr ? 2 : 1) * (tokens + kStreamingTokens);
}

// The tokens of a piece, which are about as many in all pieces.
std::int64_t tokens_at_once(const Multiplication& each, std::int64_t unit) {
  constexpr std::int64_t kWholeTiles = 12;  // for every set of kernels
  const std::int64_t tokens = each.x.floats.rows;
  const std::int64_t most = std::clamp<std::int64_t>(kMostSums / unit, 1, kMostTokens);
  const std::int64_t even = ceil_div(tokens, ceil_div(tokens, most));
  return even < kWholeTiles ? even : round_up(even, kWholeTiles);
}

void multiply_floats(const Kernels& kernels, const Weight& weight, const Piece& piece, Matrix x, Matrix out,
                     Scratch scratch) {
  const auto* type = std::ranges::find(kFloatTypes, weight.type->name);
  const bool is_float = type != kFloatTypes.end();
  const auto kernel = kernels.multiply_floats[is_float ? type - kFloatTypes.begin() : 0];
  for (std::int64_t row = 0; row < piece.rows; row += kFloatBlockRows) {
    const std::int64_t first = piece.first_row + row;
    const std::int64_t rows = std::min(kFloatBlockRows, piece.rows - row);
    const std::byte* data =
        is_float ? weight.row(first) : std::as_bytes(Scratch(scratch).decode(weight, first, rows).all()).data();
    kernel({data, rows}, x, {out.data + row, out.rows, out.cols});
  }
}

void multiply_groups(const Kernels& kernels, const ResidentMatrix& matrix, const Piece& piece, const GroupRows& x,
                     Matrix out, Scratch scratch) {
  const PanelLayout& layout = *matrix.layout;
  const auto kernel = kernels.multiply[layout.format()];
  const std::int64_t first = piece.first_row / kernels.panel_rows;
  const std::int64_t count = ceil_div<std::int64_t>(piece.rows, kernels.panel_rows);
  if (matrix.panels != nullptr) return kernel(layout.view(matrix.panels + first * layout.panel_bytes(), count), x, out);

  std::byte* panel = scratch.take<std::byte>(static_cast<std::int64_t>(layout.panel_bytes())).data();
  for (std::int64_t i = 0; i < count; ++i) {
    layout.repack(first + i, panel);
    kernel(layout.view(panel, 1), x, {out.data + i * kernels.panel_rows, out.rows, out.cols});
  }
}

Matrix product(const Kernels& kernels, const ResidentMatrix& matrix, const Piece& piece, const Operand& x,
               Scratch& scratch) {
  // A further cache line keeps the rows of a tile from sharing the cache's sets.
  const std::int64_t width = round_up<std::int64_t>(piece.rows, kernels.panel_rows) + 16;
  const Matrix out = scratch.matrix(matrix.layout ? x.groups.rows : piece.tokens, width);
  if (!matrix.layout) {
    multiply_floats(kernels, *matrix.weight, piece, x.floats, out, scratch);
    return out;
  }
  multiply_groups(kernels, matrix, piece, x.groups, out, scratch);
  if (x.terms == 1) return out;
  const Matrix pairs{out.data, piece.tokens, 2 * width};
  for (std::int64_t token = 0; token < piece.tokens; ++token) {
    kernels.add(pairs.row(token).first(piece.rows), &pairs.row(token)[width]);
  }
  return pairs;
}

}  // namespace

void Multiplier::reserve(std::size_t multiplications) {
  constexpr std::size_t kUsualPieces = 1024;
  batch_.reserve(multiplications);
  pieces_.reserve(kUsualPieces + multiplications);
}

// Pieces start large, since each begins with a wait for memory, and shrink so that all threads end together.
void Multiplier::cut(const Team& team) {
  pieces_.clear();
  std::int64_t left = 0;
  for (const Multiplication& each : batch_) left += each.weight->weight->rows * work_in_row(each, each.x.floats.rows);
  const std::int64_t shares = team.size() == 1 ? 1 : team.size() * 3 / 2;

  for (int index = 0; const Multiplication& each : batch_) {
    const std::int64_t all_tokens = each.x.floats.rows;
    const std::int64_t all_rows = each.weight->weight->rows;
    const std::int64_t unit = std::lcm(each.row_unit, team.kernels().panel_rows);
    const std::int64_t tokens = all_tokens > 0 ? tokens_at_once(each, unit) : 1;
    const std::int64_t most_rows = kMostSums / (tokens * std::max(each.x.terms, 1));
    const std::int64_t work = work_in_row(each, all_tokens);
    const std::int64_t runs = ceil_div(all_tokens, tokens);
    for (std::int64_t row = 0; row < all_rows;) {
      const std::int64_t wanted = std::min(std::max(left / shares, kLeastWork) * runs / work, most_rows);
      const std::int64_t rows = std::min(std::max((wanted + unit / 2) / unit * unit, unit), all_rows - row);
      for (std::int64_t token = 0; token < all_tokens; token += tokens) {
        pieces_.push_back({index, token, std::min(tokens, all_tokens - token), row, rows});
      }
      row += rows;
      left -= rows * work;
    }
    ++index;
  }
}

Sums Multiplier::multiply(const Kernels& kernels, const Piece& piece, Scratch scratch) const {
  const Multiplication& each = batch_[piece.index];
  const Operand x = each.x.slice(piece.first_token, piece.tokens);
  return {.weight = product(kernels, *each.weight, piece, x, scratch),
          .up = each.up != nullptr ? product(kernels, *each.up, piece, x, scratch) : Matrix{},
          .cols = static_cast<std::size_t>(piece.rows)};
}

}  // namespace scoria::cpu
