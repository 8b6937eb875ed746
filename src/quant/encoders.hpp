// Encoders, for tests and synthetic models. They scale each group to its extremes and round to nearest; they do not
// search for scales with less error.
#pragma once

#include <cstddef>
#include <span>

namespace scoria::blocks {

void encode_q4_0(std::span<const float> weights, std::byte* bytes);
void encode_q8_0(std::span<const float> weights, std::byte* bytes);
void encode_q4_k(std::span<const float> weights, std::byte* bytes);
void encode_q5_k(std::span<const float> weights, std::byte* bytes);
void encode_q6_k(std::span<const float> weights, std::byte* bytes);

}  // namespace scoria::blocks
