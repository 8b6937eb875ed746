// matmul: product and epilogue for many tokens, without matrix units. With INT8, by integer dot products.
//
//   W [rows, GROUPS] repacked    x [tokens, GROUPS] groups of f32, or Int8Group
//
// A workgroup makes ROWS x TOKENS results, a thread 4 x OWN_TOKENS of them in registers. Both operands pass through shared
// memory, STEP groups at a time, and the next step's loads are in flight meanwhile.
// Needs: THREADS == ROWS / 4 * TOKENS / OWN_TOKENS >= ROWS * STEP. Any subgroup size works.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/weights.glsl"
#include "include/epilogue.glsl"
#include "include/token_tiles.glsl"

layout(constant_id = 100) const uint TOKENS = 64;
layout(constant_id = 101) const uint ROWS = 128;
layout(constant_id = 102) const uint STEP = 1;
layout(constant_id = 103) const uint OWN_TOKENS = 8;

layout(binding = 2) readonly buffer In { uvec4 inputs[]; };

#ifdef INT8
#include "include/int8_dot.glsl"
const uint GROUP_VECTORS = 3;
#else
const uint GROUP_VECTORS = 8;
#endif

const uint QUADS = ROWS / 4;
const uint STEP_VECTORS = STEP * GROUP_VECTORS;
const uint INPUT_LOADS = (TOKENS * STEP_VECTORS + THREADS - 1) / THREADS;

// Row 4 * quad + i is at [i][quad], so that neighbouring threads read neighbouring vectors.
shared uvec4 staged_weights[STEP_VECTORS][4][QUADS];
shared uvec4 staged_inputs[TOKENS][STEP_VECTORS];

vec4 sums[OWN_TOKENS];

#ifdef INT8
void stage_group(Group g, uint group, uint row) {
  Int8Group w = int8_weights_of(g);
  staged_weights[3 * group][row % 4][row / 4] = w.first;
  staged_weights[3 * group + 1][row % 4][row / 4] = w.second;
  staged_weights[3 * group + 2][row % 4][row / 4] = floatBitsToUint(w.factors);
}

void accumulate(uint group, uint quad, uint first_token) {
  uint v = 3 * group;
  Int8Group w[4];
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    w[i] = Int8Group(staged_weights[v][i][quad], staged_weights[v + 1][i][quad],
                     uintBitsToFloat(staged_weights[v + 2][i][quad]));
  }
  [[unroll]] for (uint t = 0; t < OWN_TOKENS; ++t) {
    uint token = first_token + t;
    Int8Group x = Int8Group(staged_inputs[token][v], staged_inputs[token][v + 1],
                            uintBitsToFloat(staged_inputs[token][v + 2]));
    [[unroll]] for (uint i = 0; i < 4; ++i) sums[t][i] = add_product(sums[t][i], w[i], x);
  }
}
#else
void stage_group(Group g, uint group, uint row) {
  [[unroll]] for (uint v = 0; v < 8; ++v) {
    staged_weights[8 * group + v][row % 4][row / 4] = floatBitsToUint(weights_of(g, v));
  }
}

void accumulate(uint group, uint quad, uint first_token) {
  for (uint v = 8 * group; v < 8 * group + 8; ++v) {
    vec4 w[4];
    [[unroll]] for (uint i = 0; i < 4; ++i) w[i] = uintBitsToFloat(staged_weights[v][i][quad]);
    [[unroll]] for (uint t = 0; t < OWN_TOKENS; ++t) {
      vec4 x = uintBitsToFloat(staged_inputs[first_token + t][v]);
      [[unroll]] for (uint i = 0; i < 4; ++i) {
        sums[t][i] = fma(w[i].x, x.x, fma(w[i].y, x.y, fma(w[i].z, x.z, fma(w[i].w, x.w, sums[t][i]))));
      }
    }
  }
}
#endif

Group next_group;
uvec4 next_inputs[INPUT_LOADS];
uint inputs_at[INPUT_LOADS];

// Indexes past an edge are clamped. What they load is never stored or never used.
void load_step(uint first_group) {
  if (thread < ROWS * STEP) {
    uint row = slab_row(min(workgroup.y * ROWS + thread % ROWS, own_rows() - 1));
    next_group = load_group(row, min(first_group + thread / ROWS, GROUPS - 1));
  }
  [[unroll]] for (uint i = 0; i < INPUT_LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint vector = min(first_group * GROUP_VECTORS + index % STEP_VECTORS, GROUPS * GROUP_VECTORS - 1);
    next_inputs[i] = inputs[inputs_at[i] + vector];
  }
}

void stage_step() {
  if (thread < ROWS * STEP) stage_group(next_group, thread / ROWS, thread % ROWS);
  [[unroll]] for (uint i = 0; i < INPUT_LOADS; ++i) {
    uint index = i * THREADS + thread;
    if (index < TOKENS * STEP_VECTORS) staged_inputs[index / STEP_VECTORS][index % STEP_VECTORS] = next_inputs[i];
  }
}

void main() {
  if (!take_tile(TOKENS)) return;
  [[unroll]] for (uint i = 0; i < INPUT_LOADS; ++i) {
    inputs_at[i] = input_row((i * THREADS + thread) / STEP_VECTORS) * GROUPS * GROUP_VECTORS;
  }
  uint quad = thread % QUADS;
  uint first_token = thread / QUADS * OWN_TOKENS;
  [[unroll]] for (uint t = 0; t < OWN_TOKENS; ++t) sums[t] = vec4(0);

  load_step(first_split_group);
  for (uint first = first_split_group; first < end_split_group; first += STEP) {
    stage_step();
    barrier();
    if (first + STEP < end_split_group) load_step(first + STEP);
    for (uint group = 0; group < min(STEP, GROUPS - first); ++group) accumulate(group, quad, first_token);
    barrier();
  }

  uint row = workgroup.y * ROWS + 4 * quad;
  // The sums move up, so that no counter indexes them: they must stay in registers.
  [[dont_unroll]] for (uint token = first_token; token < first_token + OWN_TOKENS; ++token) {
    if (token < tile_tokens && row < own_rows()) finish(row, sums[0], operands_of(result_row(token), row));
    [[unroll]] for (uint t = 1; t < OWN_TOKENS; ++t) sums[t - 1] = sums[t];
  }
}
