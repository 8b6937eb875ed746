// Weights as 16-bit floats, for matrix units. Include after weights.glsl.

// Codes are centred before they are scaled, so that rounding the scale and the offset to f16 costs no more than
// rounding the weights would.
const uint CENTRE = HAS_MINIMUM ? (1u << CODE_BITS) / 2 : ZERO;

// The scale of 8-bit codes is far smaller than their weights, and as an f16 it could be subnormal and lose digits. So
// it is multiplied by 128, and the codes are read in 128ths. Q8_0's scale is an f16 from the start.
const bool RAISED = ZERO == 128 && TYPE != Q8_0;

// Bytes 0 and 2 of `codes`. A byte under the bits 0x64 reads as 1024 + byte, and under 0x48 as 8 + byte / 128, which
// saves converting it.
uint half_weight_pair(uint codes, float16_t scale, float16_t offset) {
  f16vec2 shifted = unpackFloat2x16((codes & 0x00FF00FF) | (RAISED ? 0x48004800 : 0x64006400));
  precise f16vec2 centred = shifted - float16_t(RAISED ? 9.0 : 1024 + float(CENTRE));
  return packFloat2x16(HAS_MINIMUM ? fma(centred, f16vec2(scale), f16vec2(offset)) : centred * scale);
}

// Weights 8 * octet to 8 * octet + 7.
uvec4 half_weights_of(Group g, uint octet) {
  if (TYPE == F16) return g.vectors[octet];
  if (!QUANTIZED) return uvec4(pack_halves(floats_of(g, 2 * octet)), pack_halves(floats_of(g, 2 * octet + 1)));
  Scaling scaling = scaling_of(g);
  float exact_scale = scaling.scale[octet / 2];
  float16_t scale = float16_t(RAISED ? 128 * exact_scale : exact_scale);
  float16_t offset = float16_t(float(CENTRE) * exact_scale - scaling.minimum[octet / 2]);
  uint first = codes_of(g, 2 * octet);
  uint second = codes_of(g, 2 * octet + 1);
  return uvec4(half_weight_pair(first, scale, offset), half_weight_pair(first >> 8, scale, offset),
               half_weight_pair(second, scale, offset), half_weight_pair(second >> 8, scale, offset));
}
