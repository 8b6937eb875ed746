// Weights as 16-bit floats, for matrix units. Include after weights.glsl.

// Codes are centred before they are scaled, so that rounding the scale and the offset to f16 costs no more than
// rounding the weights would.
#define CENTRE float(1u << (BITS - 1))

// Bytes 0 and 2 of `codes`. A byte under the bits 0x64 reads as 1024 + byte, which saves converting it.
uint half_weight_pair(uint codes, float16_t scale, float16_t offset) {
  precise f16vec2 centred = unpackFloat2x16((codes & 0x00FF00FF) | 0x64006400) - float16_t(1024 + CENTRE);
  return packFloat2x16(CODING == SCALE_MIN ? fma(centred, f16vec2(scale), f16vec2(offset)) : centred * scale);
}

// Weights 8 * octet to 8 * octet + 7.
uvec4 half_weights_of(Group g, uint octet) {
  if (CODING == F16) return g.low[octet];
  if (!QUANTIZED) return uvec4(pack_halves(weights_of(g, 2 * octet)), pack_halves(weights_of(g, 2 * octet + 1)));
  Scaling scaling = scaling_of(g);
  float16_t scale = float16_t(scaling.scale[octet / 2]);
  float16_t offset = float16_t(CENTRE * scaling.scale.x - scaling.minimum);
  uint first = codes_of(g, 2 * octet);
  uint second = codes_of(g, 2 * octet + 1);
  return uvec4(half_weight_pair(first, scale, offset), half_weight_pair(first >> 8, scale, offset),
               half_weight_pair(second, scale, offset), half_weight_pair(second >> 8, scale, offset));
}
