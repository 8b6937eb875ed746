// finish_product: adds up the pieces of a product whose sums were split, in order, and applies the epilogue.
//
//   in [SPLITS, TOKENS, all rows of the matrix]
//
// A thread takes one quad of one token.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/epilogue.glsl"

layout(constant_id = 100) const uint SPLITS = 2;
layout(constant_id = 101) const uint TOKENS = 1;

layout(binding = 2) readonly buffer In { vec4 pieces[]; };

void main() {
  uint row = 4 * (workgroup.x * THREADS + thread);
  uint token = workgroup.y;
  if (token >= row_count() || row >= push.rows) return;
  Operands operands = operands_of(token, row);
  vec4 sum = vec4(0);
  [[unroll]] for (uint split = 0; split < SPLITS; ++split) {
    sum += pieces[((split * rows_given_by(TOKENS) + token) * row_stride(ROWS_0 + ROWS_1 + ROWS_2) + push.first_row + row) / 4];
  }
  finish(row, sum, operands);
}
