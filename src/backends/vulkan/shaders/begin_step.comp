// begin_step: copies a step from host memory to the device, and fills in the tokens that earlier steps sampled.
//
// One workgroup. push.first_row is where the step starts in the host's ring, in vectors of four words.
#version 460
#include "include/common.glsl"

layout(binding = 0) writeonly buffer Step { uvec4 step_vectors[]; };
layout(binding = 1) readonly buffer HostSteps { uvec4 host_vectors[]; };
layout(binding = 2) readonly buffer Remembered { uint remembered[]; };

// Before the outputs, only a pending token has this bit. The others are its index in `remembered`.
const uint PENDING = 0x80000000;

void main() {
  // A read of host memory takes a microsecond or two, so this one does not wait for the header.
  uvec4 words = host_vectors[push.first_row + thread];
  uvec4 header = host_vectors[push.first_row];
  uint word_count = header.x;
  uint outputs_at = header.y;

  for (uint index = thread; 4 * index < word_count; index += THREADS) {
    if (index != thread) words = host_vectors[push.first_row + index];
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      if (4 * index + i < outputs_at && words[i] >= PENDING) words[i] = remembered[words[i] - PENDING];
    }
    step_vectors[index] = words;
  }
}
