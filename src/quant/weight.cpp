#include "quant/weight.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

bool lies_within(std::int64_t first, std::int64_t count, std::int64_t size) {
  return first >= 0 && count >= 0 && first <= size && count <= size - first;
}

std::vector<std::string_view> writable_types() {
  std::vector<std::string_view> names;
  for (const WeightType& type : weight_types()) {
    if (type.encode != nullptr) names.push_back(type.name);
  }
  return names;
}

}  // namespace

void Weight::decode_row(std::int64_t index, std::span<float> out) const {
  if (index < 0 || index >= rows || std::cmp_not_equal(out.size(), cols)) {
    fail(ErrorKind::invalid_argument, "Row {} of {}, which is [{}, {}], cannot be decoded into {} values.", index,
         in_quotes(name), rows, cols, out.size());
  }
  type->decode(row(index), out);
}

std::vector<float> Weight::decode() const {
  std::vector<float> values(static_cast<std::size_t>(rows * cols));
  type->decode(data, values);
  return values;
}

Weight Weight::slice_rows(std::int64_t first, std::int64_t count) const {
  if (!lies_within(first, count, rows)) {
    fail(ErrorKind::invalid_argument, "{} has {} rows, so it has no {} rows from row {}.", in_quotes(name), rows, count,
         first);
  }
  return {name, type, count, cols, row(first), owner};
}

Weight Weight::slice_cols(std::int64_t first, std::int64_t count) const {
  const int block = type->block_weights;
  if (rows != 1 || !lies_within(first, count, cols) || first % block != 0 || count % block != 0) {
    fail(ErrorKind::invalid_argument,
         "{} is [{}, {}], and cannot give {} columns from column {}. Slice a single row, in whole blocks of {}.",
         in_quotes(name), rows, cols, count, first, block);
  }
  return {name, type, rows, count, data + type->bytes(first), owner};
}

Weight make_weight(std::string name, const WeightType& type, std::int64_t rows, std::int64_t cols,
                   std::span<const float> values) {
  if (type.encode == nullptr) {
    fail(ErrorKind::unsupported, "{} cannot be made in {}, which scoria reads but does not write. Use one of {}.",
         in_quotes(name), type.name, fmt::join(writable_types(), ", "));
  }
  std::size_t count = 0;
  if (rows < 0 || cols < 0 || __builtin_mul_overflow(rows, cols, &count) || count != values.size()) {
    fail(ErrorKind::invalid_argument, "{} is [{}, {}], but was given {} values.", in_quotes(name), rows, cols,
         values.size());
  }
  if (cols % type.block_weights != 0) {
    fail(ErrorKind::invalid_argument, "{} has {} columns, but {} needs a multiple of {}. Use another type.",
         in_quotes(name), cols, type.name, type.block_weights);
  }
  auto bytes = std::make_shared<std::vector<std::byte>>(type.bytes(rows * cols));
  type.encode(values, bytes->data());
  return {std::move(name), &type, rows, cols, bytes->data(), bytes};
}

}  // namespace scoria
