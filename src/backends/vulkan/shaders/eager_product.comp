// eager_product: result = a b^T for each pair of matrices.
//
//   a [rows, depth]    b [cols, depth]    result [rows, cols]
//
// One workgroup of 16 x 16 threads per tile of 64 x 64, which takes 16 of the depth at a time through shared memory.
// CPU twin: cpu/eager_ops.cpp.
#version 460
#include "include/common.glsl"
#include "include/eager.glsl"

const uint SIDE = 16, TILE = 4 * SIDE;

// One more than a row needs, so that a column's numbers lie in different banks.
shared float left[SIDE][TILE + 1];
shared float right[SIDE][TILE + 1];

void main() {
  uint rows = op.shape.z, cols = op.shape.w;
  uint down = (rows + TILE - 1) / TILE, across = (cols + TILE - 1) / TILE;
  uint matrix = workgroup.x / (down * across);
  uint first_row = workgroup.x / across % down * TILE, first_col = workgroup.x % across * TILE;
  uvec4 index = uvec4(matrix / op.shape.y, matrix % op.shape.y, 0, 0);
  uint a_start = op.a_offset + offset_of(index, op.a_strides);
  uint b_start = op.b_offset + offset_of(index, op.b_strides);
  uint x = thread % SIDE, y = thread / SIDE;

  vec4 sums[4] = {vec4(0), vec4(0), vec4(0), vec4(0)};
  for (uint first = 0; first < op.depth; first += SIDE) {
    uint k = first + x;
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      uint at = y + i * SIDE;
      left[x][at] = k < op.depth && first_row + at < rows ? a[a_start + (first_row + at) * op.depth + k] : 0;
      right[x][at] = k < op.depth && first_col + at < cols ? b[b_start + (first_col + at) * op.depth + k] : 0;
    }
    barrier();
    [[unroll]] for (uint j = 0; j < SIDE; ++j) {
      vec4 factors = vec4(right[j][x], right[j][x + SIDE], right[j][x + 2 * SIDE], right[j][x + 3 * SIDE]);
      [[unroll]] for (uint i = 0; i < 4; ++i) sums[i] += left[j][y + i * SIDE] * factors;
    }
    barrier();
  }

  [[unroll]] for (uint i = 0; i < 4; ++i) {
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      uint row = first_row + y + i * SIDE, col = first_col + x + j * SIDE;
      if (row < rows && col < cols) result[(matrix * rows + row) * cols + col] = sums[i][j];
    }
  }
}
