// 64-bit Arm with the dot product extension: 32 registers of 4 lanes.
#ifdef __aarch64__
#include <arm_neon.h>

#include "backends/cpu/kernels/target.hpp"

SCORIA_BEGIN_TARGET("arch=armv8.2-a+dotprod")

namespace scoria::cpu {
namespace {

constexpr int kLanes = 4;
using Floats = float __attribute__((vector_size(16)));
using Ints = std::int32_t __attribute__((vector_size(16)));

constexpr int kPanelVectors = 4;
constexpr int kTileTokens = 3;
constexpr int kFloatTileTokens = 6;
constexpr int kAttentionVectors = 4;
constexpr int kAttentionQueries = 6;

constexpr bool kFusedMultiply = true;
constexpr bool kShortSums = false;
constexpr bool kSignedCodes = true;

SCORIA_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return vfmaq_f32(c, a, b);
}

SCORIA_INLINE Ints add_dots(Ints sums, Ints codes, Ints quad) {
  return vdotq_s32(sums, vreinterpretq_s8_s32(codes), vreinterpretq_s8_s32(quad));
}

SCORIA_INLINE Ints widen_dots(Ints sums, std::int16_t factor) {
  return sums * factor;
}

SCORIA_INLINE Ints look_up(const std::uint8_t* table, Ints indexes) {
  return vreinterpretq_s32_u8(vqtbl1q_u8(vld1q_u8(table), vreinterpretq_u8_s32(indexes)));
}

SCORIA_INLINE Ints load_i8(const std::byte* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(load_bytes<std::uint32_t>(from)))));
}

SCORIA_INLINE Ints load_u16(const std::byte* from) {
  return vreinterpretq_s32_u32(vmovl_u16(vcreate_u16(load_bytes<std::uint64_t>(from))));
}

SCORIA_INLINE Floats load_f16(const std::byte* from) {
  return vcvt_f32_f16(vcreate_f16(load_bytes<std::uint64_t>(from)));
}

SCORIA_INLINE void store_i8(Ints x, void* to) {
  const int16x4_t shorts = vqmovn_s32(x);
  const int8x8_t bytes = vqmovn_s16(vcombine_s16(shorts, shorts));
  std::memcpy(to, &bytes, kLanes);
}

SCORIA_INLINE void store_f16(Floats x, std::byte* to) {
  const float16x4_t halves = vcvt_f16_f32(x);
  std::memcpy(to, &halves, sizeof halves);
}

}  // namespace
}  // namespace scoria::cpu

#include "backends/cpu/kernels/generic/all.hpp"

SCORIA_END_TARGET

constinit const scoria::cpu::Kernels scoria::cpu::kNeonKernels = make_kernels("neon");
#endif
