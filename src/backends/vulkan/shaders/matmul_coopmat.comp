// matmul_coopmat: product and epilogue for many tokens, on cooperative matrices.
//
//   W [rows, GROUPS] repacked    x [tokens, GROUPS * 32] f16
//
// A workgroup makes TOKENS x ROWS results, a subgroup OWN_TOKENS x OWN_ROWS of them. Weights are decoded to f16 in
// shared memory, STEP groups at a time, and the next step's loads are in flight meanwhile.
#version 460
#include "include/common.glsl"
#include "include/coopmat.glsl"
#include "include/step.glsl"
#include "include/weights.glsl"
#include "include/weights_f16.glsl"
#include "include/epilogue.glsl"
#include "include/token_tiles.glsl"

layout(constant_id = 100) const uint TOKENS = 128;
layout(constant_id = 101) const uint ROWS = 128;
layout(constant_id = 102) const uint STEP = 2;
layout(constant_id = 103) const uint OWN_TOKENS = 64;
layout(constant_id = 104) const uint OWN_ROWS = 64;

layout(binding = 2) readonly buffer In { uvec4 inputs[]; };

// In vectors of 8 halves. One vector of padding spreads a column over the memory banks.
const uint STEP_VECTORS = 4 * STEP;
const uint PITCH = STEP_VECTORS + 1;
const uint INPUTS_AT = ROWS * PITCH;
const uint OPERANDS_VECTORS = (ROWS + TOKENS) * PITCH;

// Afterwards the same memory carries each subgroup's results to the epilogue, M tokens at a time.
const uint STRIP_PITCH = OWN_ROWS / 4 + 1;
const uint STRIPS_VECTORS = THREADS / SUBGROUP * M * STRIP_PITCH;

shared uvec4 staged[OPERANDS_VECTORS > STRIPS_VECTORS ? OPERANDS_VECTORS : STRIPS_VECTORS];

const uint GROUP_LOADS = (ROWS * STEP + THREADS - 1) / THREADS;
const uint INPUT_LOADS = (TOKENS * STEP_VECTORS + THREADS - 1) / THREADS;

Group next_groups[GROUP_LOADS];
uvec4 next_inputs[INPUT_LOADS];
uint inputs_at[INPUT_LOADS];
Sums sums[OWN_TOKENS / M][OWN_ROWS / N];

bool within(uint index, uint count) {
  return count % THREADS == 0 || index < count;
}

// Rows and tokens past an edge are clamped, and never stored. Groups past the edge meet zeros.
void load_step(uint first_group) {
  [[unroll]] for (uint i = 0; i < GROUP_LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint row = slab_row(min(workgroup.y * ROWS + index % ROWS, own_rows() - 1));
    uint group = first_group + index / ROWS;
    if (GROUPS % STEP != 0) group = min(group, GROUPS - 1);
    if (within(index, ROWS * STEP)) next_groups[i] = load_group(row, group);
  }
  [[unroll]] for (uint i = 0; i < INPUT_LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint vector = 4 * first_group + index % STEP_VECTORS;
    next_inputs[i] = GROUPS % STEP == 0 || vector < 4 * GROUPS ? inputs[inputs_at[i] + vector] : uvec4(0);
  }
}

void stage_step() {
  [[unroll]] for (uint i = 0; i < GROUP_LOADS; ++i) {
    uint index = i * THREADS + thread;
    if (!within(index, ROWS * STEP)) continue;
    [[unroll]] for (uint octet = 0; octet < 4; ++octet) {
      staged[index % ROWS * PITCH + index / ROWS * 4 + octet] = half_weights_of(next_groups[i], octet);
    }
  }
  [[unroll]] for (uint i = 0; i < INPUT_LOADS; ++i) {
    uint index = i * THREADS + thread;
    if (!within(index, TOKENS * STEP_VECTORS)) continue;
    staged[INPUTS_AT + index / STEP_VECTORS * PITCH + index % STEP_VECTORS] = next_inputs[i];
  }
}

void multiply_step(uint first_token, uint first_row) {
  [[unroll]] for (uint k = 0; k < STEP_VECTORS; k += K / 8) {
    Right weights[OWN_ROWS / N];
    [[unroll]] for (uint j = 0; j < OWN_ROWS / N; ++j) {
      coopMatLoad(weights[j], staged, (first_row + j * N) * PITCH + k, PITCH, BY_COLUMNS);
    }
    [[unroll]] for (uint i = 0; i < OWN_TOKENS / M; ++i) {
      Left x;
      coopMatLoad(x, staged, INPUTS_AT + (first_token + i * M) * PITCH + k, PITCH, BY_ROWS);
      [[unroll]] for (uint j = 0; j < OWN_ROWS / N; ++j) sums[i][j] = coopMatMulAdd(x, weights[j], sums[i][j]);
    }
  }
}

void finish_strip(uint strip_at, uint first_token, uint first_row) {
  const uint quads = OWN_ROWS / 4;
  const uint turns = M * quads / SUBGROUP;
  Operands operands[turns];
  [[unroll]] for (uint turn = 0; turn < turns; ++turn) {
    uint index = turn * SUBGROUP + gl_SubgroupInvocationID;
    operands[turn] = operands_of(result_row(first_token + index / quads),
                                 min(first_row + index % quads * 4, own_rows() - 4));
  }
  [[unroll]] for (uint turn = 0; turn < turns; ++turn) {
    uint index = turn * SUBGROUP + gl_SubgroupInvocationID;
    uint row = first_row + index % quads * 4;
    vec4 quad = uintBitsToFloat(staged[strip_at + index / quads * STRIP_PITCH + index % quads]);
    if (first_token + index / quads < tile_tokens && row < own_rows()) finish(row, quad, operands[turn]);
  }
}

void main() {
  if (!take_tile(TOKENS)) return;
  [[unroll]] for (uint i = 0; i < INPUT_LOADS; ++i) {
    inputs_at[i] = input_row((i * THREADS + thread) / STEP_VECTORS) * 4 * GROUPS;
  }
  uint first_token = gl_SubgroupID / (ROWS / OWN_ROWS) * OWN_TOKENS;
  uint first_row = gl_SubgroupID % (ROWS / OWN_ROWS) * OWN_ROWS;
  [[unroll]] for (uint i = 0; i < OWN_TOKENS / M; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_ROWS / N; ++j) sums[i][j] = Sums(0);
  }

  load_step(first_split_group);
  [[dont_unroll]] for (uint first = first_split_group; first < end_split_group; first += STEP) {
    stage_step();
    if (first + STEP < end_split_group) load_step(first + STEP);
    barrier();
    multiply_step(first_token, first_row);
    barrier();
  }

  uint strip_at = gl_SubgroupID * M * STRIP_PITCH;
  // A driver may decline to unroll so long a loop. Were its counter to index the sums, they would then live in memory,
  // and the whole product would take ten times as long. So the strips move up instead.
  [[dont_unroll]] for (uint strip = 0; strip < OWN_TOKENS / M; ++strip) {
    [[unroll]] for (uint j = 0; j < OWN_ROWS / N; ++j) {
      coopMatStore(sums[0][j], staged, strip_at + j * N / 4, STRIP_PITCH, BY_ROWS);
      [[unroll]] for (uint i = 1; i < OWN_TOKENS / M; ++i) sums[i - 1][j] = sums[i][j];
    }
    subgroup_sync();
    finish_strip(strip_at, first_token + strip * M, workgroup.y * ROWS + first_row);
    subgroup_sync();
  }
}
