// What the bits of each quantized type mean: weight = scale * (code - ZERO) - minimum. Part of weights.glsl.
// CPU twins: quant/legacy_quants.hpp, k_quants.hpp and grid_quants.hpp, whose fields are the bytes after the codes.

const uint Q4_0 = 2, Q4_1 = 3, Q5_0 = 6, Q5_1 = 7, Q8_0 = 8;
const uint Q2_K = 10, Q3_K = 11, Q4_K = 12, Q5_K = 13, Q6_K = 14, Q8_K = 15;
const uint IQ2_XXS = 16, IQ2_XS = 17, IQ3_XXS = 18, IQ1_S = 19, IQ4_NL = 20, IQ3_S = 21, IQ2_S = 22, IQ4_XS = 23;
const uint IQ1_M = 29, MXFP4 = 39;

// Other scales come from an f16, and their product with any code is exact and finite in f32.
const bool F32_SCALE = TYPE == Q8_K || TYPE == MXFP4;

const uint EACH_BYTE = 0x01010101;

// Signed bytes, in the order of a quad.
layout(binding = 11) readonly buffer Grid { uint grid_words[]; };
layout(binding = 11) readonly buffer GridPairs { uvec2 grid_pairs[]; };

// The `index`-th field of `width` bits, counting from the lowest.
#define field_of(bits, index, width) ((bits) >> (index) * (width) & ((1u << (width)) - 1))

// For each half of a group.
struct Scaling {
  vec2 scale;
  vec2 minimum;
};

Scaling scaling_of(Group g) {
  uint bits = (GROUP_BYTES & 1) != 0 ? byte_of(g) : short_of(g);  // the end of the string
  vec2 units = unpackHalf2x16(super_of(g));
  vec2 scale;
  vec2 minimum = vec2(0);
  if (TYPE == Q4_0 || TYPE == Q5_0 || TYPE == Q8_0 || TYPE == IQ4_NL) {
    scale = unpackHalf2x16(bits).xx;
  } else if (TYPE == Q4_1 || TYPE == Q5_1) {
    vec2 factors = unpackHalf2x16(TYPE == Q4_1 ? g.word : g.pair.y);
    scale = factors.xx;
    minimum = -factors.yy;
  } else if (TYPE == Q2_K) {
    scale = units.x * vec2(uvec2(bits, bits >> 8) & 15);
    minimum = units.y * vec2(uvec2(bits >> 4, bits >> 12) & 15);
  } else if (TYPE == Q3_K || TYPE == Q6_K) {
    scale = units.x * vec2(bitfieldExtract(int(bits), 0, 8), bitfieldExtract(int(bits), 8, 8));
  } else if (TYPE == Q4_K || TYPE == Q5_K) {
    scale = vec2(units.x * float(bits & 255));
    minimum = vec2(units.y * float((bits >> 8) & 255));
  } else if (TYPE == Q8_K) {
    scale = vec2(uintBitsToFloat(g.supers));
  } else if (TYPE == MXFP4) {
    uint exponent = bits & 255;
    scale = vec2(uintBitsToFloat(exponent < 2 ? 0x200000u << exponent : (exponent - 1) << 23));
  } else if (TYPE == IQ4_XS) {
    scale = vec2(units.x * float(bitfieldExtract(int(bits), 0, 8)));
  } else {  // odd multiples of a unit
    uvec2 index;
    if (TYPE == IQ3_XXS) index = uvec2(g.word >> 28);
    if (TYPE == IQ3_S) index = uvec2(bits >> 8 & 15);
    if (TYPE == IQ2_XXS) index = uvec2(g.pair.y >> 28);
    if (TYPE == IQ2_XS) index = uvec2(bits, bits >> 4) & 15;
    if (TYPE == IQ2_S) index = uvec2(bits >> 8, bits >> 12) & 15;
    if (TYPE == IQ1_S) index = uvec2(bits >> 12 & 7);
    if (TYPE == IQ1_M) index = uvec2(bits, bits >> 3) & 7;
    scale = units.x * (TYPE == IQ3_S ? 1 : TYPE == IQ3_XXS ? 0.25 : 0.125) * vec2(2 * index + 1);
  }
  return Scaling(scale, minimum);
}

// The codes of a type with a grid: its values plus 128.
uint grid_codes_of(Group g, uint quad) {
  const uint bias = 128 * EACH_BYTE;
  uint octet = quad / 2;
  if (GRID_WIDTH == 2) {
    uint pairs = g.vectors[0][octet] >> quad % 2 * 16;
    return (grid_words[pairs & 255] | grid_words[pairs >> 8 & 255] << 8) ^ bias;
  }

  uint high = short_of(g);
  uint index;
  uint signs;  // of the octet's values; in IQ1, of the eighth that is added to them
  if (TYPE == IQ3_XXS) {
    index = field_of(g.pair[quad / 4], quad % 4, 8);
    signs = field_of(g.word, octet, 7);
  } else if (TYPE == IQ3_S) {
    index = field_of(g.pair[quad / 4], quad % 4, 8) | field_of(high, quad, 1) << 8;
    signs = g.word >> octet * 8;
  } else if (TYPE == IQ2_XXS) {
    index = field_of(g.pair.x, octet, 8);
    signs = field_of(g.pair.y, octet, 7);
  } else if (TYPE == IQ2_XS) {
    uint both = field_of(g.pair[octet / 2], octet % 2, 16);
    index = both & 511;
    signs = both >> 9;
  } else if (TYPE == IQ2_S) {
    index = field_of(g.pair.x, octet, 8) | field_of(high, octet, 2) << 8;
    signs = g.pair.y >> octet * 8;
  } else {
    index = field_of(g.word, octet, 8) | (high >> octet * (TYPE == IQ1_S ? 3 : 4) & 7) << 8;
    signs = high >> (TYPE == IQ1_S ? 15 : octet * 4 + 3);
  }

  uint values = GRID_WIDTH == 4 ? grid_words[index] : grid_pairs[index][quad % 2];
  if (TYPE == IQ1_S || TYPE == IQ1_M) return (values ^ bias) + ((signs & 1) == 0 ? EACH_BYTE : -EACH_BYTE);

  // The eighth sign makes the number of minus signs even.
  if (TYPE == IQ3_XXS || TYPE == IQ2_XXS || TYPE == IQ2_XS) signs |= uint(bitCount(signs)) << 7;
  // The product moves bits 0, 2, 1 and 3 to the bottom of a byte each. The values are positive, so no byte carries.
  uint negative = field_of(signs, quad % 2, 4) * 0x208041 & EACH_BYTE;
  return ((values ^ negative * 255) + negative) ^ bias;
}

// The unsigned codes of weights 4 * quad + (0, 2, 1, 3), a byte each.
uint codes_of(Group g, uint quad) {
  if (GRID_WIDTH > 0) return grid_codes_of(g, quad);
  if (CODE_BITS == 8) return g.vectors[quad / 4][quad % 4];
  uint codes = CODE_BITS >= 4 ? g.vectors[0][quad % 4] >> quad / 4 * 4 & 15 * EACH_BYTE : 0;
  if ((CODE_BITS & 2) != 0) {
    const uint to = CODE_BITS & 4;
    uint from = quad / 2 * 2;
    codes |= (from <= to ? g.pair[quad % 2] << (to - from) : g.pair[quad % 2] >> (from - to)) & 3 * EACH_BYTE << to;
  }
  if ((CODE_BITS & 1) != 0) {
    const uint to = CODE_BITS - 1;
    uint part = (GROUP_BYTES & 4) != 0 ? g.word : g.pair.x;
    codes |= (quad <= to ? part << (to - quad) : part >> (quad - to)) & EACH_BYTE << to;
  }
  return codes;
}
