// What the kernels of the library's tensors share. Their grids have one axis. Host twin: eager_device.cpp.

// graph/eager.hpp, Function
const uint COPY = 0, ADD = 1, SUBTRACT = 2, MULTIPLY = 3, DIVIDE = 4, SOFTMAX = 5, RMS_NORM = 6, LAYER_NORM = 7;

// Strides that run backwards wrap around.
layout(binding = 0) readonly buffer Op {
  uvec4 shape;
  uvec4 a_strides;
  uvec4 b_strides;
  uint a_offset;
  uint b_offset;
  uint function;
  uint activation;
  uint depth;
  float number;
  uint causal;
} op;

layout(binding = 1) readonly buffer A { float a[]; };
layout(binding = 2) readonly buffer B { float b[]; };
layout(binding = 3) writeonly buffer Out { float result[]; };

uint offset_of(uvec4 index, uvec4 strides) {
  uvec4 terms = index * strides;
  return terms.x + terms.y + terms.z + terms.w;
}
