// elementwise: the ops that fusion found no product for. A thread makes two neighbouring numbers.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/pointwise.glsl"

// lower_small_ops.cpp, Elementwise
const uint ADD = 0, MULTIPLY = 1, ADD_BIAS = 2, ACTIVATE = 3, ROTATE = 4, CACHE_WRITE = 5, SELECT_OUTPUTS = 6;

layout(constant_id = 100) const uint OP = ADD;
layout(constant_id = 101) const uint COLS = 2;
layout(constant_id = 102) const bool OUT_F16 = false;
layout(constant_id = 103) const uint ACTIVATION = NO_ACTIVATION;
layout(constant_id = 104) const uint HEAD_DIM = 4;
layout(constant_id = 105) const uint ROTATED_DIMS = 4;
layout(constant_id = 106) const bool PAIR_HALVES = false;

layout(binding = 1) readonly buffer In { vec2 inputs[]; };
layout(binding = 2) readonly buffer Other { vec2 other[]; };  // the right operand, the bias or the RoPE table
layout(binding = 3) writeonly buffer Out { vec2 out_pairs[]; };
layout(binding = 3) writeonly buffer OutHalves { uint out_halves[]; };

vec2 rotated(uint row, uint at, uint dim) {
  vec2 x = inputs[at];
  if (dim >= ROTATED_DIMS) return x;
  const uint pairs = ROTATED_DIMS / 2;
  uint table = step.tokens[row].position * pairs;
  if (!PAIR_HALVES) return rotate(x, other[table + dim / 2]);

  bool low = dim < pairs;
  vec2 partner = low ? -inputs[at + pairs / 2] : inputs[at - pairs / 2];
  vec2 first = other[table + dim % pairs];
  vec2 second = other[table + dim % pairs + 1];
  return x * vec2(first.x, second.x) + partner * vec2(first.y, second.y);
}

void main() {
  uint pair = workgroup.x * THREADS + thread;
  uint row = workgroup.y;
  if (row >= row_count() || 2 * pair >= COLS) return;
  uint stride = row_stride(COLS) / 2;
  uint at = (OP == SELECT_OUTPUTS ? output_at(row).row : row) * stride + pair;

  vec2 value = inputs[at];
  if (OP == ADD) value += other[at];
  if (OP == MULTIPLY) value *= other[at];
  if (OP == ADD_BIAS) value += other[pair];
  if (OP == ACTIVATE) value = activate(ACTIVATION, value);
  if (OP == ROTATE) value = rotated(row, at, 2 * pair % HEAD_DIM);

  uint to = (OP == CACHE_WRITE ? step.tokens[row].cache_row : row) * stride + pair;
  if (OUT_F16) out_halves[to] = packHalf2x16(value);
  else out_pairs[to] = value;
}
