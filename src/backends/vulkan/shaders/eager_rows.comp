// eager_rows: the softmax of each row, or its norm without a scale.
//
// One workgroup per row.
// CPU twin: cpu/eager_ops.cpp.
#version 460
#include "include/common.glsl"
#include "include/eager.glsl"
#include "include/reduce.glsl"

shared float tops[THREADS];

float workgroup_max(float own) {
  tops[thread] = own;
  for (uint step = THREADS / 2; step > 0; step /= 2) {
    barrier();
    if (thread < step) tops[thread] = max(tops[thread], tops[thread + step]);
  }
  barrier();
  return tops[0];
}

void softmax(uint from, uint to, uint cols) {
  uint visible = op.causal != 0 ? cols - (op.shape.z - 1 - workgroup.x % op.shape.z) : cols;
  float top = a[from] * op.number;
  for (uint i = thread; i < visible; i += THREADS) top = max(top, a[from + i] * op.number);
  top = workgroup_max(top);

  float total = 0;
  for (uint i = thread; i < visible; i += THREADS) total += exp(a[from + i] * op.number - top);
  total = workgroup_sum(total);
  for (uint i = thread; i < cols; i += THREADS) {
    result[to + i] = i < visible ? exp(a[from + i] * op.number - top) / total : 0;
  }
}

void standardize(uint from, uint to, uint cols) {
  float sum = 0;
  for (uint i = thread; op.function == LAYER_NORM && i < cols; i += THREADS) sum += a[from + i];
  float mean = workgroup_sum(sum) / cols;

  float squares = 0;
  for (uint i = thread; i < cols; i += THREADS) squares += (a[from + i] - mean) * (a[from + i] - mean);
  float factor = inversesqrt(workgroup_sum(squares) / cols + op.number);
  for (uint i = thread; i < cols; i += THREADS) result[to + i] = (a[from + i] - mean) * factor;
}

void main() {
  uint cols = op.shape.w;
  uint to = workgroup.x * cols;
  if (op.function == SOFTMAX) softmax(op.a_offset + to, to, cols);
  else standardize(op.a_offset + to, to, cols);
}
