// elementwise: the ops that fusion found no place for. A thread makes two neighbouring numbers.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/pointwise.glsl"
#include "include/rope.glsl"
#include "include/store_pairs.glsl"

// lower_small_ops.cpp, Elementwise
const uint COPY = 0, ADD = 1, MULTIPLY = 2, MULTIPLY_ROWS = 3, ADD_BIAS = 4, ACTIVATE = 5, SCALE = 6, SOFT_CAP = 7,
           ROTATE = 8, SELECT_OUTPUTS = 9;

layout(constant_id = 100) const uint OP = COPY;
layout(constant_id = 101) const uint COLS = 2;
layout(constant_id = 102) const uint IN_COLS = 2;
layout(constant_id = 103) const uint ACTIVATION = NO_ACTIVATION;

// These differ from layer to layer, and so would each cost a pipeline as constants.
#define first_col push.first_row
#define number uintBitsToFloat(push.rows)  // the factor or the cap

layout(binding = 1) readonly buffer In { vec2 inputs[]; };
layout(binding = 2) readonly buffer Other { vec2 other[]; };  // the right operand or the bias

void main() {
  uint pair = workgroup.x * THREADS + thread;
  uint row = workgroup.y;
  if (row >= row_count() || 2 * pair >= COLS) return;
  uint at = (OP == SELECT_OUTPUTS ? output_at(row).row : row) * (row_stride(IN_COLS) / 2) + first_col / 2 + pair;
  uint dim = 2 * pair % HEAD_DIM;

  vec2 value = inputs[at];
  if (OP == ADD) value += other[at];
  if (OP == MULTIPLY) value *= other[at];
  if (OP == MULTIPLY_ROWS) value *= other[row * (row_stride(1) / 2)].x;
  if (OP == ADD_BIAS) value += other[pair];
  if (OP == ACTIVATE) value = activate(ACTIVATION, value);
  if (OP == SCALE) value *= number;
  if (OP == SOFT_CAP) value = vec2(soft_cap(value.x, number), soft_cap(value.y, number));
  if (OP == ROTATE) value = rotated(value, inputs[at + partner_distance(dim)], angles_of(row, dim), dim);
  store_pair(output_start(row, COLS) + pair, value);
}
