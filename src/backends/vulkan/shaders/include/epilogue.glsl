// What follows a matrix product: bias, RoPE, activation, gate, residual, and the store to a value or the cache.
//
// It works on quads, four neighbouring rows of the repacked matrix for one token. The host orders the rows so that a
// quad holds all that belongs together (repack.cpp). The matrix stacks up to three parts, each with its own output.
#include "pointwise.glsl"

// A part's flags. Host twin: lower_product.cpp.
const uint ACTIVATION_BITS = 3, GATED = 4, ROPE = 8, RESIDUAL = 16, TO_CACHE = 32, AS_F16 = 64;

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

layout(binding = 5) readonly buffer Bias { vec4 bias[]; };  // in the matrix's row order
layout(binding = 6) readonly buffer Rotations { vec4 rotations[]; };
layout(binding = 7) readonly buffer Residual { vec4 residual[]; };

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
  vec4 rotation;
  uint out_row;
};

Operands operands_of_part(uint part, uint token, uint row) {
  uint col = row - first_row_of(part);
  Operands operands = Operands(BIAS ? bias[row / 4] : vec4(0), vec4(1, 0, 1, 0), token);
  if (has(part, RESIDUAL)) operands.addend += residual[(token * stride_of(part) + col) / 4];
  if (has(part, ROPE) && col % HEAD_DIM < ROTATED_DIMS) {
    operands.rotation = rotations[(step.tokens[token].position * ROTATED_DIMS + col % HEAD_DIM) / 4];
  }
  if (has(part, TO_CACHE)) operands.out_row = step.tokens[token].cache_row;
  return operands;
}

void finish_part(uint part, uint row, vec4 quad, Operands operands) {
  uint col = row - first_row_of(part);
  uint start = operands.out_row * stride_of(part);
  uint activation = flags_of(part) & ACTIVATION_BITS;
  quad += operands.addend;
  if (has(part, GATED)) {
    store_pair(part, start + col / 2, activate(activation, quad.xy) * quad.zw);
    return;
  }
  quad = vec4(activate(activation, quad.xy), activate(activation, quad.zw));
  if (has(part, ROPE)) quad = vec4(rotate(quad.xy, operands.rotation.xy), rotate(quad.zw, operands.rotation.zw));
  if (has(part, ROPE) && PAIR_HALVES && col % HEAD_DIM < ROTATED_DIMS) {
    uint low = start + col - col % HEAD_DIM / 2;
    store_pair(part, low, quad.xz);
    store_pair(part, low + ROTATED_DIMS / 2, quad.yw);
  } else {
    store_quad(part, start + col, quad);
  }
}

// `slab_row` starts a quad, and is below push.rows.
Operands operands_of(uint token, uint slab_row) {
  uint row = push.first_row + slab_row;
  if (ROWS_1 == 0 || row < first_row_of(1)) return operands_of_part(0, token, row);
  if (ROWS_2 == 0 || row < first_row_of(2)) return operands_of_part(1, token, row);
  return operands_of_part(2, token, row);
}

void finish(uint slab_row, vec4 quad, Operands operands) {
  uint row = push.first_row + slab_row;
  if (ROWS_1 == 0 || row < first_row_of(1)) finish_part(0, row, quad, operands);
  else if (ROWS_2 == 0 || row < first_row_of(2)) finish_part(1, row, quad, operands);
  else finish_part(2, row, quad, operands);
}
