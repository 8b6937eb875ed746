// Encoders. Each searches for the scales with the least error (scale_search.hpp), and gives the same bytes on every
// processor. Weights must be finite, and within the range of an f16.
#pragma once

#include <cstddef>
#include <span>

namespace scoria::blocks {

// Raise it when any encoder's bytes change: stored weights that name another are made again.
inline constexpr int kEncodersVersion = 1;

void encode_q4_0(std::span<const float> weights, std::byte* bytes);
void encode_q5_0(std::span<const float> weights, std::byte* bytes);
void encode_q5_1(std::span<const float> weights, std::byte* bytes);
void encode_q8_0(std::span<const float> weights, std::byte* bytes);
void encode_q4_k(std::span<const float> weights, std::byte* bytes);
void encode_q5_k(std::span<const float> weights, std::byte* bytes);
void encode_q6_k(std::span<const float> weights, std::byte* bytes);

}  // namespace scoria::blocks
