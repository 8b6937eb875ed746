// route: each token's experts and their weights, for the tiled products. One workgroup per token.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/reduce.glsl"
#include "include/choices.glsl"
#include "include/routing.glsl"

void main() {
  if (workgroup.x >= step.token_count) return;
  rank_experts(workgroup.x);
  store_choices(workgroup.x);
}
