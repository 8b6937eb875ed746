// x86-64 with AVX2, FMA and F16C: 16 registers of 8 lanes.
#ifdef __x86_64__
#include <immintrin.h>

#include "backends/cpu/kernels/target.hpp"

SCORIA_BEGIN_TARGET("avx2,fma,f16c")

namespace scoria::cpu {
namespace {

constexpr int kLanes = 8;
using Floats = float __attribute__((vector_size(32)));
using Ints = std::int32_t __attribute__((vector_size(32)));

constexpr int kPanelVectors = 2;
constexpr int kTileTokens = 4;
constexpr int kFloatTileTokens = 3;
constexpr int kAttentionVectors = 2;
constexpr int kAttentionQueries = 6;

constexpr bool kFusedMultiply = true;
constexpr bool kShortSums = true;
constexpr bool kSignedCodes = false;

SCORIA_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return _mm256_fmadd_ps(a, b, c);
}

SCORIA_INLINE Ints add_dots(Ints sums, Ints codes, Ints quad) {
  __m256i added = _mm256_add_epi16(__m256i(sums), _mm256_maddubs_epi16(__m256i(codes), __m256i(quad)));
  asm("" : "+x"(added));  // or the compiler makes all products first, and spills them
  return Ints(added);
}

SCORIA_INLINE Ints widen_dots(Ints sums, std::int16_t factor) {
  return Ints(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(factor)));
}

SCORIA_INLINE Ints look_up(const std::uint8_t* table, Ints indexes) {
  const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table));
  return Ints(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), __m256i(indexes)));
}

SCORIA_INLINE Ints load_i8(const std::byte* from) {
  return Ints(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}

SCORIA_INLINE Ints load_u16(const std::byte* from) {
  return Ints(_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

SCORIA_INLINE Floats load_f16(const std::byte* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}

SCORIA_INLINE void store_i8(Ints x, void* to) {
  const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(__m256i(x)), _mm256_extracti128_si256(__m256i(x), 1));
  _mm_storeu_si64(to, _mm_packs_epi16(shorts, shorts));
}

SCORIA_INLINE void store_f16(Floats x, std::byte* to) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

}  // namespace
}  // namespace scoria::cpu

#include "backends/cpu/kernels/generic/all.hpp"

SCORIA_END_TARGET

constinit const scoria::cpu::Kernels scoria::cpu::kAvx2Kernels = make_kernels("avx2");
#endif
