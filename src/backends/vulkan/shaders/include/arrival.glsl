// In a model with sandwich norms, a product's input is the stream plus the RMS norm of a branch. For one token every
// workgroup works that out for itself, which saves a stage, and the first also stores it. The branch is the `In` of
// norm.glsl. Include after that. Needs: the product's own norm is an RMS norm with no shift.

layout(constant_id = 34) const bool ARRIVES = false;
layout(constant_id = 35) const float BRANCH_EPS = 0;

layout(binding = 12) readonly buffer Stream { vec4 stream[]; };
layout(binding = 13) readonly buffer BranchScale { vec4 branch_scale[]; };
layout(binding = 14) writeonly buffer NewStream { vec4 new_stream[]; };

const uint ARRIVING_QUADS = ARRIVES ? (COLS + 31) / 32 * 8 : 1;
const uint OWN_ARRIVING = (ARRIVING_QUADS + THREADS - 1) / THREADS;

shared vec4 arrived[ARRIVING_QUADS];

// The whole workgroup calls it.
void await_arrival(uint row) {
  uint start = row * ARRIVING_QUADS;
  vec4 scaled[OWN_ARRIVING];
  vec4 before[OWN_ARRIVING];
  float squares = 0;
  [[unroll]] for (uint i = 0; i < OWN_ARRIVING; ++i) {
    uint quad = min(i * THREADS + thread, COLS / 4 - 1);
    vec4 branch = inputs[start + quad];
    scaled[i] = branch * branch_scale[quad];
    before[i] = stream[start + quad];
    squares += i * THREADS + thread < COLS / 4 ? dot(branch, branch) : 0;
  }
  float factor = inversesqrt(workgroup_sum(squares) / float(COLS) + BRANCH_EPS);
  [[unroll]] for (uint i = 0; i < OWN_ARRIVING; ++i) {
    uint quad = i * THREADS + thread;
    if (quad >= ARRIVING_QUADS) continue;
    arrived[quad] = is_padding(quad) ? vec4(0) : before[i] + factor * scaled[i];
    if (workgroup.x == 0) new_stream[start + quad] = arrived[quad];
  }
  barrier();
}
