// normalize: a norm of each row or of each head in it, then RoPE, a factor or a residual.
//
//   in, other, out [rows, COLS]    scale, shift [WIDTH]
//
// LANES threads take a run of WIDTH numbers: 16 for a head, or the whole workgroup. In decoding this is a stage that only
// waits for memory, so all is asked for before the sums are taken. Any subgroup size works.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/reduce.glsl"
#include "include/pointwise.glsl"
#include "include/rope.glsl"
#include "include/store_pairs.glsl"

// lower_norms.cpp, Sequel
const uint NOTHING = 0, ROPE = 1, FACTOR = 2, RESIDUAL = 3;

layout(constant_id = 100) const uint COLS = 4;
layout(constant_id = 101) const uint WIDTH = 4;
layout(constant_id = 102) const uint LANES = 16;
layout(constant_id = 103) const bool CENTRED = false;
layout(constant_id = 104) const bool SCALED = false;
layout(constant_id = 105) const bool SHIFT = false;
layout(constant_id = 106) const float EPS = 0;
layout(constant_id = 107) const uint SEQUEL = NOTHING;

layout(binding = 1) readonly buffer In { vec2 inputs[]; };
layout(binding = 2) readonly buffer Other { vec2 other[]; };
layout(binding = 3) readonly buffer NormScale { vec2 norm_scale[]; };
layout(binding = 4) readonly buffer NormShift { vec2 norm_shift[]; };

const uint PAIRS = WIDTH / 2;
const uint OWN = (PAIRS + LANES - 1) / LANES;

float mean_over_run(float term) {
  if (LANES == THREADS) return workgroup_sum(term) / float(WIDTH);
  offer_term(term);
  barrier();
  float sum = 0;
  [[unroll]] for (uint i = 0; i < LANES; ++i) sum += thread_terms[thread / LANES * LANES + i];
  if (CENTRED) barrier();
  return sum / float(WIDTH);
}

// The scale and the shift.
vec4 affine_of(uint pair) {
  return vec4(SCALED ? norm_scale[pair] : vec2(1), SHIFT ? norm_shift[pair] : vec2(0));
}

void main() {
  uint row = workgroup.y;
  if (row >= row_count()) return;
  uint run = workgroup.x * (THREADS / LANES) + thread / LANES;
  uint first = min(run, COLS / WIDTH - 1) * PAIRS;  // within the row
  uint start = row * (row_stride(COLS) / 2) + first;
  uint out_start = output_start(row, COLS) + first;

  vec2 own[OWN];
  vec4 affines[OWN];
  vec4 operands[OWN];
  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    uint pair = min(i * LANES + thread % LANES, PAIRS - 1);
    own[i] = inputs[start + pair];
    affines[i] = affine_of(pair);
    if (SEQUEL == ROPE) operands[i] = angles_of(row, 2 * pair % HEAD_DIM);
    if (SEQUEL == FACTOR || SEQUEL == RESIDUAL) operands[i].xy = other[start + pair];
  }
#define is_own(i) (PAIRS % LANES == 0 || i * LANES + thread % LANES < PAIRS)

  float mean = 0;
  if (CENTRED) {
    [[unroll]] for (uint i = 0; i < OWN; ++i) mean += is_own(i) ? own[i].x + own[i].y : 0;
    mean = mean_over_run(mean);
  }
  float squares = 0;
  [[unroll]] for (uint i = 0; i < OWN; ++i) squares += is_own(i) ? dot(own[i] - mean, own[i] - mean) : 0;
  float factor = inversesqrt(mean_over_run(squares) + EPS);
  if (run >= COLS / WIDTH) return;

  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    if (!is_own(i)) continue;
    uint pair = i * LANES + thread % LANES;
    vec2 value = (own[i] - mean) * factor * affines[i].xy + affines[i].zw;
    if (SEQUEL == ROPE) {
      uint dim = 2 * pair % HEAD_DIM;
      uint partner = pair + partner_distance(dim);
      vec4 affine = affine_of(partner);
      value = rotated(value, (inputs[start + partner] - mean) * factor * affine.xy + affine.zw, operands[i], dim);
    }
    if (SEQUEL == FACTOR) value *= operands[i].xy;
    if (SEQUEL == RESIDUAL) value += operands[i].xy;
    store_pair(out_start + pair, value);
  }
}
