// matvec_experts: the products of the experts that a few tokens have chosen. matvec_core.glsl says how.
//
// On the way up, workgroup (x, y, z) takes choice y of token z. Each does the routing anew, which saves a stage:
//   x [tokens, COLS]  ->  out [tokens * CHOSEN, hidden]
// On the way DOWN, it takes all choices of token z as one long sum, so that no stage is needed to mix them:
//   x [tokens * CHOSEN, COLS], times the choices' weights  ->  out [tokens, width]
// An expert that is not in the bound slab is left to that slab's launch.
// Needs: TOKENS == 1.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/weights.glsl"
#include "include/reduce.glsl"
#include "include/norm.glsl"
#include "include/epilogue.glsl"
#include "include/choices.glsl"
#include "include/routing.glsl"

layout(constant_id = 110) const bool DOWN = false;

const uint SUM_GROUPS = DOWN ? CHOSEN * GROUPS : GROUPS;
#include "include/matvec_core.glsl"

#define token workgroup.z

// On the way down, an expert of another slab becomes this slab's first, with no weight.
shared Choice own_choices[CHOSEN];

Group fetch_group(uint own_row, uint group) {
  if (!DOWN) return load_group(slab_row(own_row), group);
  return load_group(own_choices[group / GROUPS].expert * EXPERT_ROWS - push.first_row + own_row, group % GROUPS);
}

vec4 fetch_input(uint row, uint quad) {
  if (!DOWN) return input_quad(row, quad);
  uint choice = quad / (8 * GROUPS);
  return own_choices[choice].weight * input_quad(row * CHOSEN + choice, quad % (8 * GROUPS));
}

vec4 mixed_bias() {
  vec4 sum = vec4(0);
  for (uint i = 0; BIAS && i < CHOSEN; ++i) {
    sum += own_choices[i].weight * bias[(own_choices[i].expert * EXPERT_ROWS + finished_row) / 4];
  }
  return sum;
}

void main() {
  if (token >= step.token_count) return;
  if (DOWN) {
    if (thread < CHOSEN) {
      Choice choice = choices[token * CHOSEN + thread];
      own_choices[thread] = slab_holds(choice.expert) ? choice : Choice(push.first_row / EXPERT_ROWS, 0);
    }
    barrier();
  } else {
    rank_experts(token);
    if (workgroup.x == 0 && workgroup.y == 0) store_choices(token);
    expert = best[workgroup.y].expert;
    if (!slab_holds(expert)) return;
  }

  request_weights();
  bool finishes = finished_token == 0 && finished_row < own_rows();
  Operands operands;
  if (finishes) {
    operands = DOWN ? operands_of(token, finished_row, mixed_bias())
                    : operands_of(token * CHOSEN + workgroup.y, finished_row);
  }
  multiply(token, 1);
  if (finishes) finish(finished_row, finished_quad(), operands);
}
