// x86-64 with AVX-512 and its int8 dot products (VNNI): 32 registers of 16 lanes.
#ifdef __x86_64__
#include <immintrin.h>

#include "backends/cpu/kernels/target.hpp"

SCORIA_BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")

namespace scoria::cpu {
namespace {

constexpr int kLanes = 16;
using Floats = float __attribute__((vector_size(64)));
using Ints = std::int32_t __attribute__((vector_size(64)));

constexpr int kPanelVectors = 2;
constexpr int kTileTokens = 6;
constexpr int kFloatTileTokens = 6;
constexpr int kAttentionVectors = 4;
constexpr int kAttentionQueries = 6;

constexpr bool kFusedMultiply = true;
constexpr bool kShortSums = false;
constexpr bool kSignedCodes = false;

SCORIA_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return _mm512_fmadd_ps(a, b, c);
}

// With the intrinsic, GCC copies the sums to another register and back.
SCORIA_INLINE Ints add_dots(Ints sums, Ints codes, Ints quad) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(quad));
  return sums;
}

SCORIA_INLINE Ints widen_dots(Ints sums, std::int16_t factor) {
  return sums * factor;
}

SCORIA_INLINE Ints look_up(const std::uint8_t* table, Ints indexes) {
  const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table));
  return Ints(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(entries), __m512i(indexes)));
}

SCORIA_INLINE Ints load_i8(const std::byte* from) {
  return Ints(_mm512_cvtepi8_epi32(_mm_loadu_epi8(from)));
}

SCORIA_INLINE Ints load_u16(const std::byte* from) {
  return Ints(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)));
}

SCORIA_INLINE Floats load_f16(const std::byte* from) {
  return _mm512_cvtph_ps(_mm256_loadu_epi16(from));
}

SCORIA_INLINE void store_i8(Ints x, void* to) {
  _mm_storeu_epi8(to, _mm512_cvtsepi32_epi8(__m512i(x)));
}

SCORIA_INLINE void store_f16(Floats x, std::byte* to) {
  _mm256_storeu_epi16(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

}  // namespace
}  // namespace scoria::cpu

#include "backends/cpu/kernels/generic/all.hpp"

SCORIA_END_TARGET

constinit const scoria::cpu::Kernels scoria::cpu::kAvx512Kernels = make_kernels("avx512");
#endif
