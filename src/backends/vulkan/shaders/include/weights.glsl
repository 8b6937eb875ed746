// Reads a repacked matrix, a group of 32 weights at a time. repack.hpp describes the layout.

layout(constant_id = 20) const uint TYPE = 0;    // its id in GGUF
layout(constant_id = 21) const uint GROUPS = 1;  // in a row
// quant/packing.hpp
layout(constant_id = 22) const uint GROUP_BYTES = 128;
layout(constant_id = 23) const uint SUPER_BYTES = 0;
layout(constant_id = 24) const uint CODE_BITS = 0;
layout(constant_id = 25) const uint ZERO = 0;
layout(constant_id = 26) const uint GRID_WIDTH = 0;

const uint F32 = 0, F16 = 1, BF16 = 30;
const bool QUANTIZED = CODE_BITS + GRID_WIDTH > 0;
const bool HAS_MINIMUM = ZERO == 0;

const uint TILE_ROWS = 16;
const uint VECTORS = GROUP_BYTES / 16;
// Within a tile, in 32-bit words.
const uint WORDS_PER_BYTE = GROUPS * TILE_ROWS / 4;  // what one byte of every string takes
const uint PAIRS_AT = GROUP_BYTES / 16 * 16 * WORDS_PER_BYTE;
const uint WORDS_AT = GROUP_BYTES / 8 * 8 * WORDS_PER_BYTE;
const uint SHORTS_AT = GROUP_BYTES / 4 * 4 * WORDS_PER_BYTE;
const uint BYTES_AT = GROUP_BYTES / 2 * 2 * WORDS_PER_BYTE;
const uint SUPERS_AT = GROUP_BYTES * WORDS_PER_BYTE;
const uint TILE_WORDS = SUPERS_AT + SUPER_BYTES * WORDS_PER_BYTE / 8;

layout(binding = 1) readonly buffer Weights { uvec4 weight_vectors[]; };
layout(binding = 1) readonly buffer WeightPairs { uvec2 weight_pairs[]; };
layout(binding = 1) readonly buffer WeightWords { uint weight_words[]; };

// The pieces of a group's string, as loaded, with nothing decoded, so that the loads can stay in flight. Pieces that a
// type lacks cost nothing.
struct Group {
  uvec4 vectors[8];
  uvec2 pair;
  uint word;
  uint shorts;  // of two rows
  uint bytes;   // of four rows
  uint supers;  // of one row or two
  uint row;
};

// The row's own piece, in the low bits of a word. Its neighbours' lie above it.
#define short_of(g) (g.shorts >> g.row % 2 * 16)
#define byte_of(g) (g.bytes >> g.row % 4 * 8)
#define super_of(g) (SUPER_BYTES == 2 ? g.supers >> g.row % 2 * 16 : g.supers)

// `row` counts from the start of the bound slab.
Group load_group(uint row, uint group) {
  uint tile = row / TILE_ROWS;
  uint in_tile = row % TILE_ROWS;
  uint cell = group * TILE_ROWS + in_tile;
  uint at = tile * TILE_WORDS;
  Group g;
  [[unroll]] for (uint i = 0; i < VECTORS; ++i) {
    g.vectors[i] = weight_vectors[tile * (TILE_WORDS / 4) + (group * VECTORS + i) * TILE_ROWS + in_tile];
  }
  if ((GROUP_BYTES & 8) != 0) g.pair = weight_pairs[tile * (TILE_WORDS / 2) + PAIRS_AT / 2 + cell];
  if ((GROUP_BYTES & 4) != 0) g.word = weight_words[at + WORDS_AT + cell];
  if ((GROUP_BYTES & 2) != 0) g.shorts = weight_words[at + SHORTS_AT + group * (TILE_ROWS / 2) + in_tile / 2];
  if ((GROUP_BYTES & 1) != 0) g.bytes = weight_words[at + BYTES_AT + group * (TILE_ROWS / 4) + in_tile / 4];
  if (SUPER_BYTES == 2) g.supers = weight_words[at + SUPERS_AT + group / 8 * (TILE_ROWS / 2) + in_tile / 2];
  if (SUPER_BYTES == 4) g.supers = weight_words[at + SUPERS_AT + group / 8 * TILE_ROWS + in_tile];
  g.row = row;
  return g;
}

#include "decoders.glsl"

// A quad of a type that is not quantized.
vec4 floats_of(Group g, uint quad) {
  if (TYPE == F32) return uintBitsToFloat(g.vectors[quad]);
  uvec2 pairs = quad % 2 == 0 ? g.vectors[quad / 2].xy : g.vectors[quad / 2].zw;
  if (TYPE == F16) return unpack_halves(pairs);
  return uintBitsToFloat(uvec4(pairs.x << 16, pairs.x & 0xFFFF0000, pairs.y << 16, pairs.y & 0xFFFF0000));
}

// Weights 4 * quad to 4 * quad + 3.
vec4 weights_of(Group g, uint quad) {
  if (!QUANTIZED) return floats_of(g, quad);
  Scaling scaling = scaling_of(g);
  float scale = scaling.scale[quad / 4];
  vec4 codes = vec4((uvec4(codes_of(g, quad)) >> uvec4(0, 16, 8, 24)) & 255);
  if (F32_SCALE) return (codes - float(ZERO)) * scale;
  return fma(codes, vec4(scale), vec4(HAS_MINIMUM ? -scaling.minimum[quad / 4] : -scale * float(ZERO)));
}
