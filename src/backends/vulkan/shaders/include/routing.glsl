// A token's CHOSEN best experts, and their weights. Include after reduce.glsl and choices.glsl.
//
// Nothing is sorted. The experts are dealt into CHOSEN heaps, and none below the least of the heaps' best can be chosen.
// The few that are left each count those that beat them.

layout(constant_id = 93) const uint EXPERTS = 1;
layout(constant_id = 94) const bool RENORMALIZE = true;
layout(constant_id = 95) const bool SCALED = false;

layout(binding = 13) readonly buffer Scores { float scores[]; };  // [tokens, EXPERTS]
layout(binding = 14) readonly buffer ExpertScales { float expert_scales[]; };
layout(binding = 15) writeonly buffer NewChoices { Choice new_choices[]; };

const uint OWN_EXPERTS = (EXPERTS + THREADS - 1) / THREADS;

shared uint heap_tops[CHOSEN];
shared uint finalist_count;
shared uvec2 finalists[EXPERTS];  // key and expert, in any order
shared Choice best[CHOSEN];       // with the score for a weight
float total_of_scores;

// Ordered as the scores are. A NaN wins, so that it reaches the result and every place is taken.
uint key_of(float score) {
  uint bits = floatBitsToUint(score);
  uint size = bits & 0x7FFFFFFF;
  if (size > 0x7F800000) return 0xFFFFFFFF;
  return bits == size ? 0x80000000 + size : 0x80000000 - size;
}

float score_of(uint key) {
  return uintBitsToFloat(key >= 0x80000000 ? key - 0x80000000 : (0x80000000 - key) | 0x80000000);
}

#define FOR_EACH_OWN_EXPERT [[unroll]] for (uint i = 0; i < OWN_EXPERTS; ++i) if (i * THREADS + thread < EXPERTS)

// Fills `best`. The whole workgroup calls it, once.
void rank_experts(uint token) {
  float own[OWN_EXPERTS];
  FOR_EACH_OWN_EXPERT own[i] = scores[token * row_stride(EXPERTS) + i * THREADS + thread];
  if (thread < CHOSEN) heap_tops[thread] = 0;
  if (thread == 0) finalist_count = 0;
  barrier();
  FOR_EACH_OWN_EXPERT atomicMax(heap_tops[(i * THREADS + thread) % CHOSEN], key_of(own[i]));
  barrier();
  uint least = 0xFFFFFFFF;
  [[unroll]] for (uint heap = 0; heap < CHOSEN; ++heap) least = min(least, heap_tops[heap]);
  FOR_EACH_OWN_EXPERT {
    if (key_of(own[i]) >= least) finalists[atomicAdd(finalist_count, 1)] = uvec2(key_of(own[i]), i * THREADS + thread);
  }
  barrier();
  for (uint index = thread; index < finalist_count; index += THREADS) {
    uvec2 finalist = finalists[index];
    uint place = 0;
    for (uint other = 0; other < finalist_count; ++other) {
      uvec2 rival = finalists[other];
      place += uint(rival.x > finalist.x || (rival.x == finalist.x && rival.y < finalist.y));
    }
    if (place < CHOSEN) best[place] = Choice(finalist.y, score_of(finalist.x));
  }
  barrier();

  if (RENORMALIZE) return;
  float sum = 0;
  FOR_EACH_OWN_EXPERT sum += exp(own[i] - best[0].weight);
  total_of_scores = workgroup_sum(sum);
  barrier();
}

void store_choices(uint token) {
  if (thread >= CHOSEN) return;
  if (RENORMALIZE) {
    total_of_scores = 0;
    [[unroll]] for (uint i = 0; i < CHOSEN; ++i) total_of_scores += exp(best[i].weight - best[0].weight);
  }
  Choice choice = best[thread];
  float scale = SCALED ? expert_scales[choice.expert] : 1;
  new_choices[token * CHOSEN + thread] = Choice(choice.expert, exp(choice.weight - best[0].weight) / total_of_scores * scale);
}
