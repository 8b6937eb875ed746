// mix_choices: the weighted sum of what each token's experts gave, in the order of its choices.
//
//   in [tokens * CHOSEN, COLS]  ->  out [tokens, COLS]
//
// A thread makes four numbers.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/choices.glsl"

layout(constant_id = 100) const uint COLS = 4;
layout(constant_id = 101) const bool RESIDUAL = false;

layout(binding = 1) readonly buffer In { vec4 inputs[]; };
layout(binding = 2) readonly buffer Residual { vec4 residual[]; };
layout(binding = 3) writeonly buffer Out { vec4 out_quads[]; };

void main() {
  uint quad = workgroup.x * THREADS + thread;
  uint token = workgroup.y;
  if (token >= step.token_count || quad >= COLS / 4) return;
  uint stride = row_stride(COLS) / 4;
  vec4 sum = vec4(0);
  [[unroll]] for (uint i = 0; i < CHOSEN; ++i) {
    sum += choices[token * CHOSEN + i].weight * inputs[(token * CHOSEN + i) * stride + quad];
  }
  out_quads[token * stride + quad] = RESIDUAL ? sum + residual[token * stride + quad] : sum;
}
