// convolve: SiLU of a causal convolution along each column.
//
//   in, out [tokens, COLS]    taps [COLS, TAPS]    state [slots, TAPS - 1, COLS]: the latest rows, oldest first
//
// A thread takes four columns for a stretch of up to TOKENS tokens. Only a span's first stretch reads the state, and it
// also writes the new one, so a slot can be updated in place. With STRETCHES == 1 it goes on through the whole span.
// Needs: TOKENS >= TAPS - 1, or STRETCHES == 1 and no span longer than a tile.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/pointwise.glsl"

layout(constant_id = 100) const uint COLS = 4;
layout(constant_id = 101) const uint TAPS = 4;
layout(constant_id = 102) const bool BIAS = false;
layout(constant_id = 103) const uint TOKENS = 8;
layout(constant_id = 104) const uint STRETCHES = 8;  // in a tile

layout(binding = 1) readonly buffer In { vec4 inputs[]; };
layout(binding = 2) readonly buffer Taps { float all_taps[]; };
layout(binding = 3) readonly buffer Bias { vec4 bias[]; };
layout(binding = 4) buffer State { vec4 state[]; };
layout(binding = 5) writeonly buffer Out { vec4 out_quads[]; };

const uint KEPT = TAPS - 1;
const uint QUADS = COLS / 4;

uint quad;
Span span;

uint index_of(uint row) {
  return row * (row_stride(COLS) / 4) + quad;
}

// The row `index` places after the oldest that the span's state holds.
vec4 from_history(uint index) {
  if (index >= KEPT) return inputs[index_of(span.first_row + index - KEPT)];
  return span.state_in == NO_STATE ? vec4(0) : state[(span.state_in * KEPT + index) * QUADS + quad];
}

void main() {
  quad = workgroup.x * THREADS + thread;
  Stretch stretch = stretch_at(workgroup.y, TOKENS, STRETCHES);
  if (quad >= QUADS || stretch.count == 0) return;
  span = span_at(step.tokens[stretch.first_row].span);
  uint skipped = stretch.first_row - span.first_row;

  vec4 taps[TAPS];
  [[unroll]] for (uint t = 0; t < TAPS; ++t) {
    [[unroll]] for (uint i = 0; i < 4; ++i) taps[t][i] = all_taps[(4 * quad + i) * TAPS + t];
  }
  vec4 latest[TAPS];
  if (skipped == 0) {
    [[unroll]] for (uint i = 0; i < KEPT; ++i) latest[i] = from_history(span.settled + i);
  }

  uint end = STRETCHES == 1 ? span.count : skipped + stretch.count;
  [[dont_unroll]] for (uint first = skipped; first < end; first += TOKENS) {
    vec4 rows[KEPT + TOKENS];
    [[unroll]] for (uint i = 0; i < KEPT + TOKENS; ++i) rows[i] = from_history(min(first + i, KEPT + end - 1));
    [[unroll]] for (uint token = 0; token < TOKENS; ++token) {
      vec4 sum = BIAS ? bias[quad] : vec4(0);
      [[unroll]] for (uint t = 0; t < TAPS; ++t) sum += taps[t] * rows[token + t];
      vec4 result = vec4(activate(SILU, sum.xy), activate(SILU, sum.zw));
      if (first + token < end) out_quads[index_of(span.first_row + first + token)] = result;
    }
  }
  if (skipped > 0) return;
  [[unroll]] for (uint i = 0; i < KEPT; ++i) state[(span.state_out * KEPT + i) * QUADS + quad] = latest[i];
}
