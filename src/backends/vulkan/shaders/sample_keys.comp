// sample_keys: applies the repetition penalty to rows of logits, and turns them into keys, with a fixed amount of work.
//
//   logits, keys [outputs, SLICES * 32]
//
// A thread takes one slice, and looks at every recent token.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/sampler.glsl"
#include "include/sampler_keys.glsl"

layout(binding = 1) readonly buffer Logits { vec4 logits[]; };
layout(binding = 2) writeonly buffer Keys { ivec4 keys[]; };

void main() {
  uint row = workgroup.y;
  uint slice = workgroup.x * THREADS + thread;
  if (row >= step.output_count || slice >= SLICES) return;

  Output request = output_at(row);
  uint penalized = 0;  // a bit per token
  for (uint i = 0; i < request.recent_count; ++i) {
    uint token = step_words[request.recent_at + i];
    penalized |= uint(token / 32 == slice) << (token % 32);
  }

  [[unroll]] for (uint quad = 0; quad < 8; ++quad) {
    uint at = (row * SLICES + slice) * 8 + quad;
    uvec4 places = 4 * quad + uvec4(0, 1, 2, 3);
    vec4 logit = logits[at];
    vec4 factor = mix(vec4(request.repeat_penalty), vec4(1 / request.repeat_penalty), greaterThan(logit, vec4(0)));
    ivec4 key = mix(keys_of(logit), keys_of(logit * factor), notEqual((uvec4(penalized) >> places) & 1, uvec4(0)));
    // The logit is looked at as well, since arithmetic need not keep a NaN.
    ivec4 magnitude = max(abs(key), floatBitsToInt(logit) & 0x7FFFFFFF);
    key = mix(key, ivec4(SPOILED), greaterThanEqual(magnitude, ivec4(0x7F800000)));
    keys[at] = mix(ivec4(PADDING), key, lessThan(32 * slice + places, uvec4(VOCABULARY)));
  }
}
