// embed: out[token] = table[its id, or its position], in any weight type.
//
// A thread decodes one group. Each slab of the table has a dispatch, which serves the tokens whose rows it holds.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/weights.glsl"

layout(constant_id = 100) const bool BY_POSITION = false;

layout(binding = 2) writeonly buffer Out { vec4 out_quads[]; };

void main() {
  uint group = workgroup.x * THREADS + thread;
  uint token = workgroup.y;
  if (token >= step.token_count || group >= GROUPS) return;
  uint row = (BY_POSITION ? step.tokens[token].position : step.tokens[token].id) - push.first_row;
  if (row >= push.rows) return;

  Group g = load_group(row, group);
  [[unroll]] for (uint quad = 0; quad < 8; ++quad) out_quads[(token * GROUPS + group) * 8 + quad] = weights_of(g, quad);
}
