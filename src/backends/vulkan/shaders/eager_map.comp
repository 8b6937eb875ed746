// eager_map: a function of two strided operands, and then an activation.
//
// One thread per element of the result.
// CPU twin: cpu/eager_ops.cpp.
#version 460
#include "include/common.glsl"
#include "include/eager.glsl"
#include "include/pointwise.glsl"

void main() {
  uint element = workgroup.x * THREADS + thread;
  uint row = element / op.shape.w;
  uint matrix = row / op.shape.z;
  uvec4 index = uvec4(matrix / op.shape.y, matrix % op.shape.y, row % op.shape.z, element % op.shape.w);
  if (index.x >= op.shape.x) return;

  float x = a[op.a_offset + offset_of(index, op.a_strides)];
  float y = b[op.b_offset + offset_of(index, op.b_strides)];
  if (op.function == ADD) x += y;
  if (op.function == SUBTRACT) x -= y;
  if (op.function == MULTIPLY) x *= y;
  if (op.function == DIVIDE) x /= y;
  result[element] = activate(op.activation, vec2(x)).x;
}
