// attention_merge: joins the splits that attention.comp made of a long context.
//
// One workgroup per head and token. A thread takes 4 dims of every LANES-th split.
// Needs: THREADS >= LANES * HEAD_DIM / 4.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/attention.glsl"
#include "include/softmax_lanes.glsl"

layout(binding = 1) readonly buffer Splits { vec4 splits[]; };

const uint QUADS = HEAD_DIM / 4;

void main() {
  uint head = workgroup.x;
  Run run = run_at(workgroup.y);
  if (run.count == 0) return;
  uint used_splits = (page_count(run) + pages_per_split(run) - 1) / pages_per_split(run);
  uint lane = thread / QUADS;
  uint quad = thread % QUADS;

  if (lane < LANES) {
    Partial own = Partial(LOWEST, 0, vec4(0));
    [[unroll]] for (uint first = 0; first < SPLITS; first += LANES) {
      // Loading unconditionally puts all loads in flight at once.
      uint at = split_at(run.first_row, head, min(first + lane, used_splits - 1));
      vec2 weights = splits[at + QUADS].xy;
      float largest = max(own.largest, weights.x);
      float fade = exp(own.largest - largest);
      float factor = first + lane < used_splits ? exp(weights.x - largest) : 0;
      own = Partial(largest, fade * own.total + factor * weights.y, fade * own.sum + factor * splits[at + quad]);
    }
    if (quad == 0) lane_weights[lane] = vec2(own.largest, own.total);
    lane_sums[lane][quad] = own.sum;
  }
  barrier();
  if (lane > 0) return;
  store_output(run.first_row, head, quad, result_of(join_lanes(quad), head));
}
