// convert: an optional norm of each row, stored as a tiled product reads it, with zeros as padding.
//
//   f32, f16   [rows, stride]
//   int8       [rows, groups] Int8Group
//
// One workgroup per row.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/reduce.glsl"
#include "include/norm.glsl"
#include "include/quantize.glsl"

// lowering.hpp, Format
const uint AS_F32 = 0, AS_F16 = 1, AS_INT8 = 2;
layout(constant_id = 100) const uint FORMAT = AS_F32;

layout(binding = 5) writeonly buffer Out { uvec4 out_vectors[]; };
layout(binding = 5) writeonly buffer OutPairs { uvec2 out_pairs[]; };

void main() {
  uint row = workgroup.x;
  if (row >= row_count()) return;
  vec2 statistics = row_statistics(row);
  uint quads = row_stride(COLS) / 4;

  if (FORMAT == AS_INT8) {
    for (uint unit = thread; unit < quads / 4; unit += THREADS) {
      vec4 values[4];
      [[unroll]] for (uint i = 0; i < 4; ++i) {
        values[i] = normalized(input_quad(row, 4 * unit + i), 4 * unit + i, statistics);
      }
      Quantized q = quantize(values, 4);
      uint group_at = 3 * (row * quads / 8 + unit / 2);
      out_vectors[group_at + unit % 2] = q.codes;
      out_pairs[2 * (group_at + 2) + unit % 2] = floatBitsToUint(q.scale_and_sum);
    }
    return;
  }
  for (uint quad = thread; quad < quads; quad += THREADS) {
    vec4 value = normalized(input_quad(row, quad), quad, statistics);
    if (FORMAT == AS_F16) out_pairs[row * quads + quad] = pack_halves(value);
    else out_vectors[row * quads + quad] = floatBitsToUint(value);
  }
}
