#include "quant/weight_type.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/bytes.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "quant/block_layouts.hpp"
#include "quant/codings.hpp"
#include "quant/half.hpp"

namespace scoria {
namespace {

constexpr float same(float value) {
  return value;
}

template <typename Stored, float (*kWiden)(Stored), Stored (*kNarrow)(float)>
constexpr WeightType floats(std::string_view name, std::uint32_t gguf_id, Coding coding) {
  const auto decode = [](const std::byte* bytes, std::span<float> weights) {
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = kWiden(load_bytes<Stored>(bytes + i * sizeof(Stored)));
  };
  const auto encode = [](std::span<const float> weights, std::byte* bytes) {
    for (std::size_t i = 0; i < weights.size(); ++i) store_bytes(kNarrow(weights[i]), bytes + i * sizeof(Stored));
  };
  return {name, gguf_id, 1, sizeof(Stored), coding, 8 * sizeof(Stored), nullptr, decode, encode};
}

template <int kWeights, int kBytes, Coding kCoding, int kBits, auto kUnpack, auto kPack>
constexpr WeightType blocks(std::string_view name, std::uint32_t gguf_id) {
  const auto decode = [](const std::byte* bytes, std::span<float> weights) {
    UnpackedBlock block{};
    for (std::size_t first = 0; first < weights.size(); first += kWeights, bytes += kBytes) {
      kUnpack(bytes, block);
      dequantize_block(kCoding, kBits, block, weights.subspan(first, kWeights));
    }
  };
  const auto encode = [](std::span<const float> weights, std::byte* bytes) {
    for (std::size_t first = 0; first < weights.size(); first += kWeights, bytes += kBytes) {
      kPack(quantize_block(kCoding, kBits, weights.subspan(first, kWeights)), bytes);
    }
  };
  return {name, gguf_id, kWeights, kBytes, kCoding, kBits, kUnpack, decode, encode};
}

constexpr std::array kTypes{
    floats<float, same, same>("F32", 0, Coding::f32),
    floats<std::uint16_t, half_to_float, float_to_half>("F16", 1, Coding::f16),
    floats<std::uint16_t, bf16_to_float, float_to_bf16>("BF16", 30, Coding::bf16),
    blocks<32, 34, Coding::scale, 8, layout::unpack_q8_0, layout::pack_q8_0>("Q8_0", 8),
    blocks<32, 18, Coding::scale, 4, layout::unpack_q4_0, layout::pack_q4_0>("Q4_0", 2),
    blocks<256, 144, Coding::scale_min, 4, layout::unpack_q4_k, layout::pack_q4_k>("Q4_K", 12),
    blocks<256, 176, Coding::scale_min, 5, layout::unpack_q5_k, layout::pack_q5_k>("Q5_K", 13),
    blocks<256, 210, Coding::scale_16, 6, layout::unpack_q6_k, layout::pack_q6_k>("Q6_K", 14),
};

}  // namespace

std::span<const WeightType> weight_types() {
  return kTypes;
}

const WeightType& weight_type(std::string_view name) {
  const auto upper = [](unsigned char letter) { return std::toupper(letter); };
  for (const WeightType& type : kTypes) {
    if (std::ranges::equal(name, type.name, {}, upper)) return type;
  }
  fail(ErrorKind::unsupported, "scoria has no weight type {}. Use one of {}.", in_quotes(name),
       fmt::join(kTypes | std::views::transform(&WeightType::name), ", "));
}

}  // namespace scoria
