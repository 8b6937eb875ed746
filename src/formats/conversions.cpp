#include "formats/conversions.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "formats/blank_weight.hpp"
#include "formats/tensor_pool.hpp"

namespace scoria {
namespace {

constexpr std::int64_t kStrip = 16;  // rows written at a time: a transposition then reads whole cache lines

// A weight with the name, type and shape of `like`. fill(first, count, out) writes a strip of its rows.
Weight fill_rows(Weight like, const std::function<void(std::int64_t, std::int64_t, std::byte*)>& fill) {
  if (is_blank(like)) return blank_like(like);
  constexpr std::size_t kBytesPerThread = 1 << 20;
  const std::shared_ptr<std::byte[]> bytes = std::make_unique_for_overwrite<std::byte[]>(like.bytes());
  ThreadPool pool(static_cast<int>(std::min<std::size_t>(available_threads(), 1 + like.bytes() / kBytesPerThread)));
  pool.for_each((like.rows + kStrip - 1) / kStrip, [&](std::int64_t strip) {
    const std::int64_t first = strip * kStrip;
    fill(first, std::min(kStrip, like.rows - first), bytes.get() + like.row_bytes() * first);
  });
  like.data = bytes.get();
  like.owner = bytes;
  return like;
}

// Row r of the result is column r % cols of matrix r / cols in the stack.
template <std::size_t kSize>
Weight transpose_stack(const Weight& stack, std::int64_t rows) {
  const std::int64_t cols = stack.cols;
  const Weight shape{stack.name, stack.type, stack.rows / rows * cols, rows, nullptr, stack.owner};
  return fill_rows(shape, [&](std::int64_t first, std::int64_t count, std::byte* out) {
    std::array<const std::byte*, kStrip> columns{};
    for (std::int64_t i = 0; i < count; ++i)
      columns[i] = stack.row((first + i) / cols * rows) + (first + i) % cols * kSize;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t i = 0; i < count; ++i) {
        std::memcpy(out + (i * rows + row) * kSize, columns[i] + row * cols * kSize, kSize);
      }
    }
  });
}

template <typename Function>
Weight map_values(const Weight& weight, Function function) {
  std::vector<float> values = weight.decode();
  std::ranges::transform(values, values.begin(), function);
  return make_weight(weight.name, weight_type("F32"), weight.rows, weight.cols, values);
}

void check_bytes(const StoredTensor& tensor) {
  if (tensor.type_name == "U8" && !tensor.bytes.empty() && std::cmp_equal(tensor.bytes.size(), tensor.elements()))
    return;
  tensor.fail_damaged(fmt::format("has {} bytes of {} for the shape {}, but must be U8", tensor.bytes.size(),
                                  tensor.type_name, tensor.shape));
}

constexpr int kMxfp4CodeBytes = 16;

// Byte j holds codes 2j and 2j + 1 in transformers' form. GGUF has the scale, then codes j and j + 16 in byte j.
void repack_mxfp4_block(const std::byte* codes, std::byte scale, std::byte* out) {
  constexpr std::byte kLow{0x0F};
  *out++ = scale;
  for (int j = 0; j < kMxfp4CodeBytes / 2; ++j) {
    const std::byte early = codes[j];
    const std::byte late = codes[j + kMxfp4CodeBytes / 2];
    *out++ = (early & kLow) | late << 4;
    *out++ = early >> 4 | (late & ~kLow);
  }
}

}  // namespace

// Of a float type, as all safetensors weights are.
Weight transposed(TensorPool& pool, const std::string& name) {
  const std::vector<std::int64_t> shape = pool.peek(name).shape;
  const Weight stack = pool.take(name);
  const std::int64_t rows = shape.size() < 2 ? 1 : shape[shape.size() - 2];
  return stack.type->block_bytes == 4 ? transpose_stack<4>(stack, rows) : transpose_stack<2>(stack, rows);
}

Weight plus_one(TensorPool& pool, const std::string& name) {
  return map_values(pool.take(name), [](float value) { return 1 + value; });
}

Weight negated_exp(TensorPool& pool, const std::string& name) {
  return map_values(pool.take(name), [](double value) { return static_cast<float>(-std::exp(value)); });
}

Weight repacked_mxfp4(TensorPool& pool, const std::string& name) {
  const StoredTensor blocks = pool.take_stored(name + "_blocks");  // [..., blocks of a row, 16]
  const StoredTensor scales = pool.take_stored(name + "_scales");  // [..., blocks of a row]
  check_bytes(blocks);
  check_bytes(scales);
  std::vector<std::int64_t> expected = scales.shape;
  expected.push_back(kMxfp4CodeBytes);
  if (scales.shape.empty() || blocks.shape != expected) {
    blocks.fail_damaged(fmt::format("has the shape {}, but its scales call for {}", blocks.shape, expected));
  }

  const WeightType& type = weight_type("MXFP4");
  const std::int64_t per_row = scales.shape.back();
  const Weight shape{blocks.name, &type, scales.elements() / per_row, per_row * type.block_weights};
  return fill_rows(shape, [&](std::int64_t first, std::int64_t count, std::byte* out) {
    for (std::int64_t i = first * per_row; i < (first + count) * per_row; ++i, out += type.block_bytes) {
      repack_mxfp4_block(&blocks.bytes[i * kMxfp4CodeBytes], scales.bytes[i], out);
    }
  });
}

Weight deinterleave_rows(const Weight& weight, std::int64_t run, std::int64_t parts) {
  if (weight.rows % (2 * run * parts) != 0) {
    fail(ErrorKind::bad_file, "The tensor {} does not split into two halves. Download the model again.",
         in_quotes(weight.name));
  }
  const std::int64_t half = weight.rows / parts / 2;
  return fill_rows(weight, [&](std::int64_t first, std::int64_t count, std::byte* out) {
    for (std::int64_t row = first; row < first + count; ++row, out += weight.row_bytes()) {
      const std::int64_t part_start = row / (2 * half) * (2 * half);
      const std::int64_t second = row / half % 2;
      const std::int64_t in_half = row % half;
      std::memcpy(out, weight.row(part_start + (in_half / run * 2 + second) * run + in_half % run), weight.row_bytes());
    }
  });
}

Weight stack_halves(const Weight& weight) {
  const bool splits_a_block = weight.cols / 2 % weight.type->block_weights != 0;
  Weight halves =
      splits_a_block ? make_weight(weight.name, weight_type("F32"), weight.rows, weight.cols, weight.decode()) : weight;
  halves.rows *= 2;
  halves.cols /= 2;
  return deinterleave_rows(halves, 1, 1);
}

Weight deinterleave_columns(const Weight& weight, std::int64_t run) {
  const Weight column = make_weight(weight.name, weight_type("F32"), weight.rows * weight.cols, 1, weight.decode());
  Weight result = deinterleave_rows(column, run, weight.rows);
  result.rows = weight.rows;
  result.cols = weight.cols;
  return result;
}

}  // namespace scoria
