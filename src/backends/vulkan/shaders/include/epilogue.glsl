// What follows a matrix product: bias, scale, RoPE, activation, gate, residual, and the store to a value or the cache.
//
// It works on quads, four neighbouring rows of the repacked matrix for one token. The host orders the rows so that a
// quad holds all that belongs together (stacking.cpp). The matrix stacks up to three parts, each with its own output.
#include "pointwise.glsl"
#include "slab.glsl"

// A part's flags. Host twin: product_kernels.hpp.
const uint ACTIVATION_BITS = 7, GATED = 8, ROPE = 16, RESIDUAL = 32, TO_CACHE = 64, TO_WINDOW = 128, AS_F16 = 256;
const uint GATES_OTHER = 512;  // the ups are not in this matrix, but in `other`

layout(constant_id = 40) const uint FLAGS_0 = 0;
layout(constant_id = 41) const uint FLAGS_1 = 0;
layout(constant_id = 42) const uint FLAGS_2 = 0;
layout(constant_id = 43) const uint ROWS_0 = 0;  // multiples of 4
layout(constant_id = 44) const uint ROWS_1 = 0;
layout(constant_id = 45) const uint ROWS_2 = 0;
layout(constant_id = 46) const bool BIAS = false;
layout(constant_id = 47) const uint HEAD_DIM = 4;
layout(constant_id = 48) const uint ROTATED_DIMS = 4;
layout(constant_id = 49) const bool PAIR_HALVES = false;
layout(constant_id = 80) const float SCALE_0 = 1;
layout(constant_id = 81) const float SCALE_1 = 1;
layout(constant_id = 82) const float SCALE_2 = 1;

layout(binding = 5) readonly buffer Bias { vec4 bias[]; };  // in the matrix's row order
layout(binding = 6) readonly buffer Rotations { vec4 rotations[]; };
layout(binding = 7) readonly buffer Other { vec4 other[]; };  // the residual or the ups

#define DECLARE_OUTPUT(place, name)                                                 \
  layout(binding = place) writeonly buffer name { uvec4 name##_quads[]; };          \
  layout(binding = place) writeonly buffer name##Pairs { uvec2 name##_pairs[]; };   \
  layout(binding = place) writeonly buffer name##Words { uint name##_words[]; };
DECLARE_OUTPUT(8, Out0)
DECLARE_OUTPUT(9, Out1)
DECLARE_OUTPUT(10, Out2)

#define STORE(part, view, index, data)   \
  if (part == 0) Out0##view[index] = data; \
  else if (part == 1) Out1##view[index] = data; \
  else Out2##view[index] = data

// Callers pass literal parts, so all that depends on one folds away.
uint flags_of(uint part) {
  return part == 0 ? FLAGS_0 : part == 1 ? FLAGS_1 : FLAGS_2;
}

float scale_of(uint part) {
  return part == 0 ? SCALE_0 : part == 1 ? SCALE_1 : SCALE_2;
}

bool has(uint part, uint flag) {
  return (flags_of(part) & flag) != 0;
}

uint first_row_of(uint part) {
  return part == 0 ? 0 : part == 1 ? ROWS_0 : ROWS_0 + ROWS_1;
}

uint stride_of(uint part) {
  uint rows = part == 0 ? ROWS_0 : part == 1 ? ROWS_1 : ROWS_2;
  return row_stride(has(part, GATED) ? rows / 2 : rows);
}

void store_pair(uint part, uint index, vec2 pair) {
  if (has(part, AS_F16)) {
    STORE(part, _words, index / 2, packHalf2x16(pair));
  } else {
    STORE(part, _pairs, index / 2, floatBitsToUint(pair));
  }
}

void store_quad(uint part, uint index, vec4 quad) {
  if (has(part, AS_F16)) {
    STORE(part, _pairs, index / 4, pack_halves(quad));
  } else {
    STORE(part, _quads, index / 4, floatBitsToUint(quad));
  }
}

// All that an epilogue reads from memory. It does not depend on the product, so it can be fetched beforehand.
struct Operands {
  vec4 addend;
  vec4 factors;  // RoPE's cosines and sines, or the ups
  uint out_row;
};

Operands operands_of_part(uint part, uint token, uint row, vec4 row_bias) {
  uint col = row - first_row_of(part);
  Operands operands = Operands(row_bias * scale_of(part), vec4(1, 0, 1, 0), token);
  if (has(part, RESIDUAL)) operands.addend += other[(token * stride_of(part) + col) / 4];
  if (has(part, GATES_OTHER)) operands.factors = other[(token * stride_of(part) + col) / 4];
  if (has(part, ROPE) && col % HEAD_DIM < ROTATED_DIMS) {
    operands.factors = rotations[(step.tokens[token].rope_row * ROTATED_DIMS + col % HEAD_DIM) / 4];
  }
  if (has(part, TO_CACHE)) operands.out_row = step.tokens[token].cache_row[uint(has(part, TO_WINDOW))];
  return operands;
}

void finish_part(uint part, uint row, vec4 quad, Operands operands) {
  uint col = row - first_row_of(part);
  uint start = operands.out_row * stride_of(part);
  uint activation = flags_of(part) & ACTIVATION_BITS;
  quad = quad * scale_of(part) + operands.addend;
  if (has(part, GATED)) {
    store_pair(part, start + col / 2, gated(activation, quad.xy, quad.zw));
    return;
  }
  if (has(part, GATES_OTHER)) {
    vec4 ups = operands.factors;
    store_quad(part, start + col, vec4(gated(activation, quad.xy, ups.xy), gated(activation, quad.zw, ups.zw)));
    return;
  }
  quad = vec4(activate(activation, quad.xy), activate(activation, quad.zw));
  if (has(part, ROPE)) quad = vec4(rotate(quad.xy, operands.factors.xy), rotate(quad.zw, operands.factors.zw));
  if (has(part, ROPE) && PAIR_HALVES && col % HEAD_DIM < ROTATED_DIMS) {
    uint low = start + col - col % HEAD_DIM / 2;
    store_pair(part, low, quad.xz);
    store_pair(part, low + ROTATED_DIMS / 2, quad.yw);
  } else {
    store_quad(part, start + col, quad);
  }
}

vec4 bias_of(uint own_row) {
  return BIAS ? bias[(push.first_row + slab_row(own_row)) / 4] : vec4(0);
}

// `own_row` starts a quad, and is below own_rows().
Operands operands_of(uint token, uint own_row, vec4 row_bias) {
  uint row = output_row(own_row);
  if (ROWS_1 == 0 || row < first_row_of(1)) return operands_of_part(0, token, row, row_bias);
  if (ROWS_2 == 0 || row < first_row_of(2)) return operands_of_part(1, token, row, row_bias);
  return operands_of_part(2, token, row, row_bias);
}

Operands operands_of(uint token, uint own_row) {
  return operands_of(token, own_row, bias_of(own_row));
}

void finish(uint own_row, vec4 quad, Operands operands) {
  uint row = output_row(own_row);
  if (ROWS_1 == 0 || row < first_row_of(1)) finish_part(0, row, quad, operands);
  else if (ROWS_2 == 0 || row < first_row_of(2)) finish_part(1, row, quad, operands);
  else finish_part(2, row, quad, operands);
}
