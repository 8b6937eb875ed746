// sample_scan: applies the repetition penalty to rows of logits, and finds the peak of each slice.
//
//   logits, scores [outputs, SLICES * 32]    peaks [outputs, SLICES], not finite if a logit is not
//
// A thread takes one slice.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/sampler.glsl"

layout(binding = 1) readonly buffer Logits { vec4 logits[]; };
layout(binding = 2) writeonly buffer Scores { vec4 scores[]; };
layout(binding = 3) writeonly buffer Peaks { uint peaks[]; };

shared uint penalized[THREADS];  // a bit per token

void main() {
  uint row = workgroup.y;
  if (row >= step.output_count) return;
  uint slice = workgroup.x * THREADS + thread;
  uint at = row * SLICES + min(slice, SLICES - 1);
  vec4 quads[8];
  [[unroll]] for (uint quad = 0; quad < 8; ++quad) quads[quad] = logits[8 * at + quad];

  Output request = output_at(row);
  penalized[thread] = 0;
  barrier();
  for (uint i = thread; i < request.recent_count; i += THREADS) {
    uint token = step_words[request.recent_at + i];
    if (token / (32 * THREADS) == workgroup.x) atomicOr(penalized[token / 32 % THREADS], 1u << (token % 32));
  }
  barrier();
  if (slice >= SLICES) return;

  float peak = ABSENT;
  bool finite = true;
  [[unroll]] for (uint quad = 0; quad < 8; ++quad) {
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      uint token = 4 * quad + i;
      float score = quads[quad][i];
      if (((penalized[thread] >> token) & 1) != 0) {
        score = score > 0 ? score / request.repeat_penalty : score * request.repeat_penalty;
      }
      if (32 * slice + token >= VOCABULARY) score = ABSENT;
      finite = finite && is_finite(score);
      peak = max(peak, score);
      quads[quad][i] = score;
    }
    scores[8 * at + quad] = quads[quad];
  }
  peaks[at] = finite ? floatBitsToUint(peak) : 0x7F800000;
}
