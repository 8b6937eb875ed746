// Every kernel, written with the primitives of the file that includes this (../target.hpp).
#pragma once

#include "backends/cpu/kernels/generic/attention.hpp"
#include "backends/cpu/kernels/generic/float_products.hpp"
#include "backends/cpu/kernels/generic/int8_products.hpp"
#include "backends/cpu/kernels/generic/recurrences.hpp"
#include "backends/cpu/kernels/generic/rows.hpp"

namespace scoria::cpu {
namespace {

template <std::size_t... Format>
constexpr Kernels make_kernels(std::string_view name, std::index_sequence<Format...> /*formats*/) {
  return {
      .name = name,
      .panel_rows = kPanelRows,
      .delta_cols = kDeltaCols,
      .quantize = quantize,
      .multiply = {multiply<Format>...},
      .multiply_floats = {multiply_floats<FloatType<0>>, multiply_floats<FloatType<1>>, multiply_floats<FloatType<2>>},
      .decode_row = {decode_row<StoredBlock<Format>>...},
      .store_in_cache = store_in_cache,
      .attend = attend,
      .delta_step = delta_step,
      .scan_step = scan_step,
      .add = add,
      .multiply_by = multiply_by,
      .add_product = add_product,
      .blend = blend,
      .scale = scale,
      .soft_cap = soft_cap,
      .activate = activate,
      .standardize = standardize,
      .rotate = rotate,
      .find_maxima = find_maxima,
  };
}

constexpr Kernels make_kernels(std::string_view name) {
  return make_kernels(name, std::make_index_sequence<kPanelFormats.size()>{});
}

}  // namespace
}  // namespace scoria::cpu
