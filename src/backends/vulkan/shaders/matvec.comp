// matvec: norm, product and epilogue for a few tokens. matvec_core.glsl says how.
//
//   W [rows, GROUPS] repacked    x [TOKENS, COLS] f32
//
// With TOKENS == 1, workgroup y takes token y.
#version 460
#include "include/common.glsl"

// The grid is transposed. Workgroups that read the same weights then start together, and share them in the GPU's cache.
layout(constant_id = 110) const bool TOKENS_FIRST = false;
#undef workgroup
#define workgroup (TOKENS_FIRST ? workgroup_in_grid.yxz : workgroup_in_grid)

#include "include/step.glsl"
#include "include/weights.glsl"
#include "include/reduce.glsl"
#include "include/norm.glsl"
#include "include/arrival.glsl"
#include "include/epilogue.glsl"

#define SUM_GROUPS GROUPS
#include "include/matvec_core.glsl"

Group fetch_group(uint own_row, uint group) {
  return load_group(own_row, group);
}

vec4 fetch_input(uint row, uint quad) {
  return ARRIVES ? arrived[quad] : input_quad(row, quad);
}

void main() {
  uint first_token = TOKENS == 1 ? workgroup.y : 0;
  if (first_token > 0 && first_token >= row_count()) return;
  request_weights();
  uint tokens = TOKENS == 1 ? 1 : row_count();
  bool finishes = finished_token < tokens && finished_row < own_rows();
  Operands operands;
  if (finishes) operands = operands_of(first_token + finished_token, finished_row);
  if (ARRIVES) await_arrival(TOKENS_FIRST ? first_token : 0);
  multiply(first_token, tokens);
  if (finishes) finish(finished_row, finished_quad(), operands);
}
