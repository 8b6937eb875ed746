// Reads a repacked matrix, a group of 32 weights at a time. repack.hpp describes the layout.

// quant/weight_type.hpp, Coding
const uint F32 = 0, F16 = 1, BF16 = 2, SCALE = 3, SCALE_MIN = 4, SCALE_16 = 5;

layout(constant_id = 20) const uint CODING = SCALE;
layout(constant_id = 21) const uint BITS = 4;
layout(constant_id = 22) const uint GROUPS = 1;  // in a row
// Within a tile, in 32-bit words.
layout(constant_id = 23) const uint HIGH_AT = 0;
layout(constant_id = 24) const uint SCALES_AT = 0;
layout(constant_id = 25) const uint SUPERS_AT = 0;
layout(constant_id = 26) const uint TILE_WORDS = 0;

const uint TILE_ROWS = 16;
const uint VECTORS = BITS < 8 ? 1 : BITS / 4;  // in a group's low plane
const bool QUANTIZED = CODING >= SCALE;
const uint ZERO = CODING == SCALE_MIN ? 0 : 1u << (BITS - 1);

layout(binding = 1) readonly buffer Weights { uvec4 weight_vectors[]; };
layout(binding = 1) readonly buffer WeightPairs { uvec2 weight_pairs[]; };
layout(binding = 1) readonly buffer WeightWords { uint weight_words[]; };

// As loaded, with nothing decoded, so that the loads can stay in flight. Fields that a type lacks cost nothing.
struct Group {
  uvec4 low[8];
  uvec2 high;
  uint scales;  // of two rows
  uint scale_shift;
  uint super;
};

// `row` counts from the start of the bound slab.
Group load_group(uint row, uint group) {
  uint tile = row / TILE_ROWS;
  uint in_tile = row % TILE_ROWS;
  uint cell = group * TILE_ROWS + in_tile;
  Group g;
  [[unroll]] for (uint i = 0; i < VECTORS; ++i) {
    g.low[i] = weight_vectors[tile * (TILE_WORDS / 4) + (group * VECTORS + i) * TILE_ROWS + in_tile];
  }
  if (BITS == 5) g.high.x = weight_words[tile * TILE_WORDS + HIGH_AT + cell];
  if (BITS == 6) g.high = weight_pairs[tile * (TILE_WORDS / 2) + HIGH_AT / 2 + cell];
  if (QUANTIZED) g.scales = weight_words[tile * TILE_WORDS + SCALES_AT + group * (TILE_ROWS / 2) + in_tile / 2];
  g.scale_shift = row % 2 * 16;
  if (CODING > SCALE) g.super = weight_words[tile * TILE_WORDS + SUPERS_AT + group / 8 * TILE_ROWS + in_tile];
  return g;
}

// The unsigned codes of weights 4 * quad + (0, 2, 1, 3), a byte each. In that order, one mask picks two neighbours
// into the halves of a word.
uint codes_of(Group g, uint quad) {
  if (BITS == 8) return g.low[quad / 4][quad % 4];
  uint codes = (g.low[0][quad % 4] >> (quad / 4 * 4)) & 0x0F0F0F0F;
  if (BITS == 5) codes |= (quad <= 4 ? g.high.x << (4 - quad) : g.high.x >> (quad - 4)) & 0x10101010;
  if (BITS == 6) {
    uint high = g.high[quad / 4];
    codes |= (quad % 4 == 3 ? high >> 2 : high << (4 - quad % 4 * 2)) & 0x30303030;
  }
  return codes;
}

// weight = scale[quad / 4] * (code - ZERO) - minimum
struct Scaling {
  vec2 scale;
  float minimum;
};

Scaling scaling_of(Group g) {
  uint bits = g.scales >> g.scale_shift;
  if (CODING == SCALE) return Scaling(unpackHalf2x16(bits).xx, 0);
  vec2 super = unpackHalf2x16(g.super);
  if (CODING == SCALE_MIN) return Scaling(vec2(super.x * float(bits & 255)), super.y * float((bits >> 8) & 255));
  return Scaling(super.x * vec2(bitfieldExtract(int(bits), 0, 8), bitfieldExtract(int(bits), 8, 8)), 0);
}

// The four 16-bit floats of a quad.
uvec2 pairs_of(Group g, uint quad) {
  return quad % 2 == 0 ? g.low[quad / 2].xy : g.low[quad / 2].zw;
}

// Weights 4 * quad to 4 * quad + 3.
vec4 weights_of(Group g, uint quad) {
  if (CODING == F32) return uintBitsToFloat(g.low[quad]);
  if (CODING == F16) return unpack_halves(pairs_of(g, quad));
  if (CODING == BF16) {
    uvec2 pairs = pairs_of(g, quad);
    return uintBitsToFloat(uvec4(pairs.x << 16, pairs.x & 0xFFFF0000, pairs.y << 16, pairs.y & 0xFFFF0000));
  }
  Scaling scaling = scaling_of(g);
  float scale = scaling.scale[quad / 4];
  vec4 codes = vec4((uvec4(codes_of(g, quad)) >> uvec4(0, 16, 8, 24)) & 255);
  return fma(codes, vec4(scale), vec4(CODING == SCALE_MIN ? -scaling.minimum : -scale * float(ZERO)));
}
