// route: each token's CHOSEN best experts, and their weights.
//
//   scores [tokens, EXPERTS]  ->  choices [tokens, CHOSEN]
//
// One workgroup per token. An expert's place is the number of those that beat it, so nothing is sorted.
#version 460
#define WRITES_CHOICES
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/reduce.glsl"
#include "include/choices.glsl"

layout(constant_id = 100) const uint EXPERTS = 1;
layout(constant_id = 101) const bool RENORMALIZE = true;
layout(constant_id = 102) const bool SCALED = false;

layout(binding = 1) readonly buffer Scores { float scores[]; };
layout(binding = 2) readonly buffer ExpertScales { float expert_scales[]; };

const uint QUADS = (EXPERTS + 3) / 4;
const uint OWN = (4 * QUADS + THREADS - 1) / THREADS;

shared uint keys[4 * QUADS];
shared Choice best[CHOSEN];  // with the score for a weight

// Ordered as the scores are, and above 0. A NaN wins, so that it reaches the result and every place is taken.
uint key_of(float score) {
  uint bits = floatBitsToUint(score);
  uint size = bits & 0x7FFFFFFF;
  if (size > 0x7F800000) return 0xFFFFFFFE;
  return bits == size ? 0x80000000 + size : 0x80000000 - size;
}

void main() {
  uint token = workgroup.x;
  if (token >= step.token_count) return;
  float own[OWN];
  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    uint expert = i * THREADS + thread;
    own[i] = scores[token * row_stride(EXPERTS) + min(expert, EXPERTS - 1)];
    if (expert < 4 * QUADS) keys[expert] = expert < EXPERTS ? key_of(own[i]) : 0;
  }
  barrier();

  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    uint expert = i * THREADS + thread;
    if (expert >= EXPERTS) continue;
    uint key = keys[expert];
    uvec4 beaten_by = uvec4(0);
    for (uint quad = 0; quad < QUADS; ++quad) {
      [[unroll]] for (uint j = 0; j < 4; ++j) {
        uint rival = 4 * quad + j;
        beaten_by[j] += uint(keys[rival] >= key + uint(rival >= expert));
      }
    }
    uint place = beaten_by.x + beaten_by.y + beaten_by.z + beaten_by.w;
    if (place < CHOSEN) best[place] = Choice(expert, own[i]);
  }
  barrier();

  float top = best[0].weight;
  float total = 0;
  if (RENORMALIZE) {
    [[unroll]] for (uint i = 0; i < CHOSEN; ++i) total += exp(best[i].weight - top);
  } else {
    [[unroll]] for (uint i = 0; i < OWN; ++i) total += i * THREADS + thread < EXPERTS ? exp(own[i] - top) : 0;
    total = workgroup_sum(total);
  }
  if (thread >= CHOSEN) return;
  Choice choice = best[thread];
  float scale = SCALED ? expert_scales[choice.expert] : 1;
  choices[token * CHOSEN + thread] = Choice(choice.expert, exp(choice.weight - top) / total * scale);
}
