// quantize_cache: rounds a step's keys, or its values, to int8, and stores them at their positions in the cache.
//
//   in [tokens, COLS] f32
//
// A thread takes the 32 numbers of one scale, so no two write to one word.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/int8_cache.glsl"

layout(constant_id = 100) const uint COLS = 8;  // a multiple of 4
layout(constant_id = 101) const uint POOL = 0;

layout(binding = 1) readonly buffer In { vec4 inputs[]; };
layout(binding = 2) writeonly buffer Codes { uvec4 codes[]; };
layout(binding = 3) writeonly buffer Scales { float scales[]; };

const uint RUNS = (COLS + 31) / 32;
const uint QUADS = 2 * OCTETS_PER_SCALE;

void main() {
  uint index = workgroup.x * THREADS + thread;
  uint row = index / RUNS;
  uint run = index % RUNS;
  if (row >= row_count()) return;
  uint at = step.tokens[row].cache_row[POOL] * RUNS + run;

  vec4 quads[QUADS];
  uvec4 largest = uvec4(0);  // compared as integers, so that a NaN wins and reaches the scale
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    bool is_padding = COLS % 32 != 0 && 32 * run + 4 * i >= COLS;
    quads[i] = is_padding ? vec4(0) : inputs[index * QUADS + i];
    largest = max(largest, floatBitsToUint(quads[i]) & 0x7FFFFFFF);
  }
  float magnitude = uintBitsToFloat(max(max(largest.x, largest.y), max(largest.z, largest.w)));
  float inverse = 127 / max(magnitude, 1e-30);

  scales[at] = magnitude * (1.0 / 127);
  [[unroll]] for (uint i = 0; i < QUADS; i += 4) {
    codes[2 * at + i / 4] = uvec4(codes_of(quads[i] * inverse), codes_of(quads[i + 1] * inverse),
                                  codes_of(quads[i + 2] * inverse), codes_of(quads[i + 3] * inverse));
  }
}
