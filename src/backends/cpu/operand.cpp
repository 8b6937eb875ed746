#include "backends/cpu/operand.hpp"

#include <algorithm>
#include <array>

namespace scoria::cpu {
namespace {

constexpr std::int64_t kBlockCols = kBlockGroups * kGroupWeights;

std::int64_t groups_in(std::int64_t rows, std::int64_t cols) {
  return ceil_div(cols, kBlockCols) * rows * kBlockGroups;
}

}  // namespace

std::size_t Operand::bytes_for(Forms forms, std::int64_t tokens, std::int64_t cols) {
  return Scratch::bytes_for<float>(forms.floats ? tokens * cols : 0) +
         Scratch::bytes_for<Group>(groups_in(tokens * forms.terms, cols));
}

Operand Operand::make(Forms forms, std::int64_t tokens, std::int64_t cols, Scratch& memory) {
  const std::int64_t rows = tokens * forms.terms;
  return {.floats = {forms.floats ? memory.take(tokens * cols).data() : nullptr, tokens, cols},
          .groups = {memory.take<Group>(groups_in(rows, cols)).data(), rows, rows * kBlockGroups},
          .terms = forms.terms};
}

void Operand::store(const Kernels& kernels, std::int64_t token, std::int64_t first_col,
                    std::span<const float> x) const {
  if (floats.data != nullptr) std::ranges::copy(x, &floats.row(token)[first_col]);
  for (std::int64_t col = first_col; terms > 0 && !x.empty();) {
    const std::size_t count = std::min<std::size_t>(x.size(), kBlockCols - col % kBlockCols);
    std::array<float, kBlockCols> rest;
    Group* out = groups.at(token * terms, col / kGroupWeights);
    kernels.quantize(x.first(count), out, terms == 2 ? rest.data() : nullptr);
    if (terms == 2) kernels.quantize(std::span(rest).first(count), out + kBlockGroups, nullptr);
    col += static_cast<std::int64_t>(count);
    x = x.subspan(count);
  }
}

void Operand::copy(std::int64_t from_token, std::int64_t to_token) const {
  if (floats.data != nullptr) std::ranges::copy(floats.row(from_token), floats.row(to_token).begin());
  for (std::int64_t group = 0; group * kGroupWeights < floats.cols; group += kBlockGroups) {
    std::copy_n(groups.at(from_token * terms, group), terms * kBlockGroups, groups.at(to_token * terms, group));
  }
}

Operand Operand::slice(std::int64_t first_token, std::int64_t count) const {
  return {.floats = floats.slice(floats.data != nullptr ? first_token : 0, count),
          .groups = groups.slice(first_token * terms, count * terms),
          .terms = terms};
}

}  // namespace scoria::cpu
