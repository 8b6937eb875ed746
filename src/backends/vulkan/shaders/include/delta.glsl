// What the kernels of the gated delta rule (graph/plan.hpp, DeltaNet) share.
//
//   qkv [tokens, 2 * KEY_HEADS * KEY_DIM + VALUE_HEADS * VALUE_DIM]    decay, strength [tokens, VALUE_HEADS]
//   state [slots, VALUE_HEADS, KEY_DIM / 4, VALUE_DIM] vec4            out [tokens, VALUE_HEADS * VALUE_DIM]
//
// workgroup.y is the value head.
#include "pointwise.glsl"

layout(constant_id = 60) const uint KEY_HEADS = 1;
layout(constant_id = 61) const uint VALUE_HEADS = 1;
layout(constant_id = 62) const uint KEY_DIM = 32;
layout(constant_id = 63) const uint VALUE_DIM = 32;
layout(constant_id = 64) const bool TILED_HEADS = false;

const uint KEY_QUADS = KEY_DIM / 4;
const uint OUT_STRIDE = (VALUE_HEADS * VALUE_DIM + 31) / 32 * 32;
const uint QUERY = 0, KEY = 1;
const float L2_EPS = 1e-6;

#define head workgroup.y

layout(binding = 1) readonly buffer Qkv { vec4 qkv[]; };

uint qkv_row(uint row) {
  return row * (row_stride(2 * KEY_HEADS * KEY_DIM + VALUE_HEADS * VALUE_DIM) / 4);
}

// Within a row, in quads. `which` is QUERY or KEY.
uint head_start(uint which) {
  return (which * KEY_HEADS + (TILED_HEADS ? head % KEY_HEADS : head / (VALUE_HEADS / KEY_HEADS))) * KEY_QUADS;
}

uint values_start() {
  return 2 * KEY_HEADS * KEY_QUADS + head * VALUE_DIM / 4;
}

uint state_index(uint slot, uint key_quad, uint column) {
  return ((slot * VALUE_HEADS + head) * KEY_QUADS + key_quad) * VALUE_DIM + column;
}

#ifdef READS_GATES
layout(binding = 2) readonly buffer Decay { float decays[]; };
layout(binding = 3) readonly buffer Strength { float strengths[]; };
layout(binding = 4) readonly buffer DecayRate { float decay_rates[]; };
layout(binding = 5) readonly buffer DecayBias { float decay_biases[]; };

vec4 load_gates(uint row) {
  uint at = row * row_stride(VALUE_HEADS) + head;
  return vec4(decays[at], strengths[at], decay_rates[head], decay_biases[head]);
}

float log_decay_of(vec4 gates) {
  return gates.z * softplus(gates.x + gates.w);
}

float strength_of(vec4 gates) {
  return activate(SIGMOID, gates.xy).y;
}
#endif
