// The reference: vectors of one lane, in plain C++.
#include "backends/cpu/kernels/target.hpp"

namespace scoria::cpu {
namespace {

constexpr int kLanes = 1;
using Floats = float __attribute__((vector_size(4)));
using Ints = std::int32_t __attribute__((vector_size(4)));

constexpr int kPanelVectors = 2;  // with kTileTokens, the sums that a quantized product keeps in registers
constexpr int kTileTokens = 2;
constexpr int kFloatTileTokens = 2;   // likewise for four rows of floats
constexpr int kAttentionVectors = 4;  // and for attention
constexpr int kAttentionQueries = 2;

constexpr bool kFusedMultiply = false;  // whether multiply_add() rounds only once
constexpr bool kShortSums = false;      // whether add_dots() sums in two halves of 16 bits, which widen_dots() joins
constexpr bool kSignedCodes = false;    // whether add_dots() takes the bytes of `codes` as signed

SCORIA_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return a * b + c;
}

// Adds to each lane the dot product of its four bytes of `codes` with the signed bytes of `quad`.
SCORIA_INLINE Ints add_dots(Ints sums, Ints codes, Ints quad) {
  for (int bit = 0; bit < 32; bit += 8) sums += (codes[0] >> bit & 255) * static_cast<std::int8_t>(quad[0] >> bit);
  return sums;
}

SCORIA_INLINE Ints widen_dots(Ints sums, std::int16_t factor) {
  return sums * factor;
}

// Replaces each byte, which is below 16, with that entry of `table`.
SCORIA_INLINE Ints look_up(const std::uint8_t* table, Ints indexes) {
  Ints found{};
  for (int bit = 0; bit < 32; bit += 8) found |= table[indexes[0] >> bit & 15] << bit;
  return found;
}

// These move a number for each lane.
SCORIA_INLINE Ints load_i8(const std::byte* from) {
  return Ints{load_bytes<std::int8_t>(from)};
}

SCORIA_INLINE Ints load_u16(const std::byte* from) {
  return Ints{load_bytes<std::uint16_t>(from)};
}

SCORIA_INLINE Floats load_f16(const std::byte* from) {
  return Floats{half_to_float(load_bytes<std::uint16_t>(from))};
}

SCORIA_INLINE void store_i8(Ints x, void* to) {
  *static_cast<std::int8_t*>(to) = static_cast<std::int8_t>(x[0]);
}

SCORIA_INLINE void store_f16(Floats x, std::byte* to) {
  store_bytes(float_to_half(x[0]), to);
}

}  // namespace
}  // namespace scoria::cpu

#include "backends/cpu/kernels/generic/all.hpp"

constinit const scoria::cpu::Kernels scoria::cpu::kScalarKernels = make_kernels("scalar");
