// selective_scan: Mamba's recurrence (graph/plan.hpp, SelectiveScan), token after token.
//
//   in, interval, out [tokens, COLS]    write, read [tokens, SIZE]    rates [COLS, SIZE]
//   state [slots, SIZE / 4, COLS] vec4
//
// A thread keeps one column's state in registers for all of span y.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/pointwise.glsl"

layout(constant_id = 100) const uint COLS = 4;
layout(constant_id = 101) const uint SIZE = 4;

layout(binding = 1) readonly buffer In { float inputs[]; };
layout(binding = 2) readonly buffer Interval { float intervals[]; };
layout(binding = 3) readonly buffer Write { vec4 writes[]; };
layout(binding = 4) readonly buffer Read { vec4 reads[]; };
layout(binding = 5) readonly buffer Rates { vec4 all_rates[]; };
layout(binding = 6) readonly buffer Skip { float skips[]; };
layout(binding = 7) buffer State { vec4 state[]; };
layout(binding = 8) writeonly buffer Out { float outputs[]; };

const uint QUADS = SIZE / 4;

void main() {
  uint col = workgroup.x * THREADS + thread;
  if (col >= COLS || workgroup.y >= step.span_count) return;
  Span span = span_at(workgroup.y);
  vec4 rates[QUADS];
  vec4 own_state[QUADS];
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    rates[i] = all_rates[col * QUADS + i];
    own_state[i] = span.state_in == NO_STATE ? vec4(0) : state[(span.state_in * QUADS + i) * COLS + col];
  }
  float skip = skips[col];

  [[dont_unroll]] for (uint row = span.first_row; row < span.first_row + span.count; ++row) {
    uint at = row * row_stride(COLS) + col;
    float x = inputs[at];
    float interval = softplus(intervals[at]);
    float result = skip * x;
    [[unroll]] for (uint i = 0; i < QUADS; ++i) {
      uint quad_at = row * (row_stride(SIZE) / 4) + i;
      own_state[i] = own_state[i] * exp(interval * rates[i]) + interval * x * writes[quad_at];
      result += dot(own_state[i], reads[quad_at]);
    }
    outputs[at] = result;
    if (row + 1 != span.first_row + span.settled) continue;
    [[unroll]] for (uint i = 0; i < QUADS; ++i) state[(span.state_out * QUADS + i) * COLS + col] = own_state[i];
  }
}
