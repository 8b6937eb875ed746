#include "quant/weight_type.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/ascii.hpp"
#include "base/bytes.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "quant/block_codec.hpp"
#include "quant/encoders.hpp"
#include "quant/grid_quants.hpp"
#include "quant/half.hpp"
#include "quant/k_quants.hpp"
#include "quant/legacy_quants.hpp"

namespace scoria {
namespace {

constexpr float same(float value) {
  return value;
}

template <typename Stored, float (*kWiden)(Stored), Stored (*kNarrow)(float)>
constexpr WeightType floats(std::string_view name, std::uint32_t gguf_id) {
  const auto decode = [](const std::byte* bytes, std::span<float> weights) {
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = kWiden(load_bytes<Stored>(bytes + i * sizeof(Stored)));
  };
  const auto encode = [](std::span<const float> weights, std::byte* bytes) {
    for (std::size_t i = 0; i < weights.size(); ++i) store_bytes(kNarrow(weights[i]), bytes + i * sizeof(Stored));
  };
  return {name, gguf_id, 1, sizeof(Stored), 8 * sizeof(Stored), nullptr, decode, encode};
}

template <typename Block>
constexpr WeightType quantized(std::string_view name, std::uint32_t gguf_id,
                               decltype(WeightType::encode) encode = nullptr) {
  constexpr int kWeights = Block::kGroups * kGroupWeights;
  constexpr int kBytes = sizeof(typename Block::Stored);
  constexpr int kBits = Block::kCodeBits > 0 ? Block::kCodeBits : 8 * kBytes / kWeights;
  return {name, gguf_id, kWeights, kBytes, kBits, &blocks::Packer<Block>::kPacking, blocks::decode<Block>, encode};
}

constexpr std::array kTypes{
    floats<float, same, same>("F32", 0),
    floats<std::uint16_t, half_to_float, float_to_half>("F16", 1),
    floats<std::uint16_t, bf16_to_float, float_to_bf16>("BF16", 30),
    quantized<blocks::Q8_0>("Q8_0", 8, blocks::encode_q8_0),
    quantized<blocks::Q5_1>("Q5_1", 7, blocks::encode_q5_1),
    quantized<blocks::Q5_0>("Q5_0", 6, blocks::encode_q5_0),
    quantized<blocks::Q4_1>("Q4_1", 3),
    quantized<blocks::Q4_0>("Q4_0", 2, blocks::encode_q4_0),
    quantized<blocks::Q8_K>("Q8_K", 15),
    quantized<blocks::Q6_K>("Q6_K", 14, blocks::encode_q6_k),
    quantized<blocks::Q5_K>("Q5_K", 13, blocks::encode_q5_k),
    quantized<blocks::Q4_K>("Q4_K", 12, blocks::encode_q4_k),
    quantized<blocks::Q3_K>("Q3_K", 11),
    quantized<blocks::Q2_K>("Q2_K", 10),
    quantized<blocks::MXFP4>("MXFP4", 39),
    quantized<blocks::IQ4_NL>("IQ4_NL", 20),
    quantized<blocks::IQ4_XS>("IQ4_XS", 23),
    quantized<blocks::IQ3_S>("IQ3_S", 21),
    quantized<blocks::IQ3_XXS>("IQ3_XXS", 18),
    quantized<blocks::IQ2_S>("IQ2_S", 22),
    quantized<blocks::IQ2_XS>("IQ2_XS", 17),
    quantized<blocks::IQ2_XXS>("IQ2_XXS", 16),
    quantized<blocks::IQ1_M>("IQ1_M", 29),
    quantized<blocks::IQ1_S>("IQ1_S", 19),
};

}  // namespace

std::span<const WeightType> weight_types() {
  return kTypes;
}

const WeightType& weight_type(std::string_view name) {
  for (const WeightType& type : kTypes) {
    if (ascii_lowercase(name) == ascii_lowercase(type.name)) return type;
  }
  fail(ErrorKind::unsupported, "scoria has no weight type {}. Use one of {}.", in_quotes(name),
       fmt::join(kTypes | std::views::transform(&WeightType::name), ", "));
}

}  // namespace scoria
