// matvec_coopmat: product and epilogue for up to 16 tokens, on NVIDIA's cooperative matrices.
//
//   W [rows, GROUPS] repacked, quantized    x [TOKENS, GROUPS * 32] f16
//
// Bandwidth and latency set the speed, so weights go from memory to the matrices' registers with no barrier between.
// A workgroup takes ROWS rows, and its subgroups take turns of four groups; their sums are added at the end.
//
// Vulkan does not say which thread holds which element of a matrix. With NVIDIA's driver, thread t holds four places
// along the sum, the same in both matrices: of row t / 4 and then of row t / 4 + 8 on the left, and of column t / 4 on the
// right. Any order of a sum will do, so the thread fills them from a group of its own, t % 4 of the turn.
// Needs: that layout, which the self-check tries; M == K == 16, N == 8; TOKENS * ROWS / 4 <= THREADS.
#version 460
#include "include/common.glsl"
#include "include/coopmat.glsl"
#include "include/step.glsl"
#include "include/weights.glsl"
#include "include/weights_f16.glsl"
#include "include/epilogue.glsl"

layout(constant_id = 100) const uint TOKENS = 8;
layout(constant_id = 101) const uint ROWS = 16;

layout(binding = 2) readonly buffer In { uvec4 inputs[]; };

const uint SUBGROUPS = THREADS / SUBGROUP;
const uint STRIDE = 4 * SUBGROUPS;  // in groups, from a subgroup's turn to its next
const uint OWN_ROWS = ROWS / 8;
const uint OWN_TOKENS = TOKENS / N;
const uint QUADS = ROWS / 4;

#define across (gl_SubgroupInvocationID / 4)
#define first_group (4 * gl_SubgroupID + gl_SubgroupInvocationID % 4)

shared vec4 partial[SUBGROUPS * TOKENS * QUADS];

Group ahead[OWN_ROWS];
Sums sums[ROWS / M][OWN_TOKENS];

// Rows, tokens and groups past an edge are clamped. Such groups meet zeros, and the rest is never stored.
Group fetch(uint own_row, uint group) {
  return load_group(min(workgroup.y * ROWS + 8 * own_row + across, own_rows() - 1), min(group, GROUPS - 1));
}

Left left_of(uvec2 upper, uvec2 lower) {
  uvec4 pairs = uvec4(upper, lower);
  Left matrix;
  [[unroll]] for (uint i = 0; i < 8; ++i) matrix[i] = unpackFloat2x16(pairs[i / 2])[i % 2];
  return matrix;
}

Right right_of(uvec2 pairs) {
  Right matrix;
  [[unroll]] for (uint i = 0; i < 4; ++i) matrix[i] = unpackFloat2x16(pairs[i / 2])[i % 2];
  return matrix;
}

void take_turn(uint group, uint first_token, uint tokens) {
  uvec4 x[OWN_TOKENS][4];
  [[unroll]] for (uint t = 0; t < OWN_TOKENS; ++t) {
    uint at = 4 * (min(first_token + N * t + across, tokens - 1) * GROUPS + group);
    [[unroll]] for (uint octet = 0; octet < 4; ++octet) {
      x[t][octet] = GROUPS % STRIDE == 0 || group < GROUPS ? inputs[at + octet] : uvec4(0);
    }
  }
  [[unroll]] for (uint i = 0; i < ROWS / M; ++i) {
    Group upper = ahead[2 * i];
    Group lower = ahead[2 * i + 1];
    if (group + STRIDE < GROUPS) {
      ahead[2 * i] = fetch(2 * i, group + STRIDE);
      ahead[2 * i + 1] = fetch(2 * i + 1, group + STRIDE);
    }
    [[unroll]] for (uint octet = 0; octet < 4; ++octet) {
      uvec4 above = half_weights_of(upper, octet);
      uvec4 below = half_weights_of(lower, octet);
      [[unroll]] for (uint t = 0; t < OWN_TOKENS; ++t) {
        sums[i][t] = coopMatMulAdd(left_of(above.xy, below.xy), right_of(x[t][octet].xy), sums[i][t]);
        sums[i][t] = coopMatMulAdd(left_of(above.zw, below.zw), right_of(x[t][octet].zw), sums[i][t]);
      }
    }
  }
}

void main() {
  [[unroll]] for (uint row = 0; row < OWN_ROWS; ++row) ahead[row] = fetch(row, first_group);
  uint first_token = workgroup.x * TOKENS;
  if (first_token >= row_count()) return;
  uint tokens = row_count();

  // The first threads each finish one quad of one token.
  uint token = first_token + thread / QUADS;
  uint row = workgroup.y * ROWS + thread % QUADS * 4;
  bool finishes = thread < TOKENS * QUADS && token < tokens && row < own_rows();
  Operands operands;
  if (finishes) operands = operands_of(token, row);

  [[unroll]] for (uint i = 0; i < ROWS / M; ++i) {
    [[unroll]] for (uint t = 0; t < OWN_TOKENS; ++t) sums[i][t] = Sums(0);
  }
  [[dont_unroll]] for (uint first = 0; first + 4 * gl_SubgroupID < GROUPS; first += STRIDE) {
    take_turn(first + first_group, first_token, tokens);
  }

  [[unroll]] for (uint i = 0; i < ROWS / M; ++i) {
    [[unroll]] for (uint t = 0; t < OWN_TOKENS; ++t) {
      coopMatStore(sums[i][t], partial, (gl_SubgroupID * TOKENS + N * t) * QUADS + i * M / 4, QUADS, BY_COLUMNS);
    }
  }
  barrier();
  if (!finishes) return;
  vec4 quad = vec4(0);
  [[unroll]] for (uint part = 0; part < SUBGROUPS; ++part) quad += partial[part * TOKENS * QUADS + thread];
  finish(row, quad, operands);
}
