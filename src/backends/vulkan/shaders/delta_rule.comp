// delta_rule: the gated delta rule, token after token. delta.glsl has the shapes.
//
// The columns of a state are independent. Workgroup (x, y, z) keeps COLUMNS of head y's in registers for all of span z,
// LANES threads to a column. Inputs are staged TOKENS at a time, while the next are in flight. q and k stay unnormalized:
// their factors go into the scalars.
// Needs: THREADS == LANES * COLUMNS >= 16 * TOKENS. Any subgroup size works.
#version 460
#define READS_GATES
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/delta.glsl"

layout(constant_id = 100) const uint TOKENS = 8;
layout(constant_id = 101) const uint COLUMNS = 32;

layout(binding = 6) buffer State { vec4 state[]; };
layout(binding = 7) writeonly buffer Out { float outputs[]; };

const uint LANES = THREADS / COLUMNS;
const uint OWN = (KEY_QUADS + LANES - 1) / LANES;  // quads of a column
const uint TOKEN_QUADS = 2 * KEY_QUADS + COLUMNS / 4;  // q, k, then this workgroup's v
const uint LOADS = (TOKENS * TOKEN_QUADS + THREADS - 1) / THREADS;

#define lane (thread / COLUMNS)
#define column (thread % COLUMNS)

struct Scalars {
  float decay;
  float strength;
  float query_factor;
  float key_factor;
};

shared vec4 staged[TOKENS][TOKEN_QUADS];
shared float square_parts[TOKENS][16];  // eight of q's, then eight of k's
shared Scalars scalars[TOKENS];
shared float recall_parts[2][LANES][COLUMNS];  // of S'k; tokens alternate, which saves a barrier
shared float output_parts[TOKENS][LANES][COLUMNS];

Span span;
vec4 own_state[OWN];
vec4 next_quads[LOADS];
vec4 next_gates;

bool is_own(uint i) {
  return KEY_QUADS % LANES == 0 || lane * OWN + i < KEY_QUADS;
}

uint state_at(uint slot, uint i) {
  return state_index(slot, lane * OWN + i, min(workgroup.x * COLUMNS + column, VALUE_DIM - 1));
}

// Tokens and columns past an edge are clamped. What they give is never stored.
void load_block(uint first) {
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint row = span.first_row + min(first + index / TOKEN_QUADS, span.count - 1);
    uint quad = index % TOKEN_QUADS;
    uint value_quad = min(workgroup.x * COLUMNS / 4 + quad - 2 * KEY_QUADS, VALUE_DIM / 4 - 1);
    uint at = quad < 2 * KEY_QUADS ? head_start(quad / KEY_QUADS) + quad % KEY_QUADS : values_start() + value_quad;
    next_quads[i] = qkv[qkv_row(row) + at];
  }
  if (thread < TOKENS) next_gates = load_gates(span.first_row + min(first + thread, span.count - 1));
}

void stage_block() {
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    uint index = i * THREADS + thread;
    if (index < TOKENS * TOKEN_QUADS) staged[index / TOKEN_QUADS][index % TOKEN_QUADS] = next_quads[i];
  }
  barrier();
  if (thread < 16 * TOKENS) {
    float squares = 0;
    [[unroll]] for (uint first = 0; first < KEY_QUADS; first += 8) {
      uint quad = first + thread % 8;
      vec4 x = staged[thread / 16][thread / 8 % 2 * KEY_QUADS + min(quad, KEY_QUADS - 1)];
      squares += quad < KEY_QUADS ? dot(x, x) : 0;
    }
    square_parts[thread / 16][thread % 16] = squares;
  }
  barrier();
  if (thread < TOKENS) {
    vec2 squares = vec2(0);
    [[unroll]] for (uint i = 0; i < 8; ++i) squares += vec2(square_parts[thread][i], square_parts[thread][8 + i]);
    vec2 factors = inversesqrt(squares + L2_EPS);
    scalars[thread] = Scalars(exp(log_decay_of(next_gates)), strength_of(next_gates),
                              factors[QUERY] * inversesqrt(float(KEY_DIM)), factors[KEY]);
  }
}

void advance(uint token) {
  vec4 keys[OWN];
  vec4 recalled = vec4(0);
  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    keys[i] = is_own(i) ? staged[token][KEY_QUADS + lane * OWN + i] : vec4(0);
    recalled = fma(own_state[i], keys[i], recalled);
  }
  recall_parts[token % 2][lane][column] = (recalled.x + recalled.y) + (recalled.z + recalled.w);
  barrier();

  float recall = 0;
  [[unroll]] for (uint l = 0; l < LANES; ++l) recall += recall_parts[token % 2][l][column];
  Scalars s = scalars[token];
  float value = staged[token][2 * KEY_QUADS + column / 4][column % 4];
  float delta = s.strength * s.key_factor * (value - s.decay * s.key_factor * recall);
  vec4 result = vec4(0);
  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    if (!is_own(i)) continue;
    own_state[i] = fma(keys[i], vec4(delta), s.decay * own_state[i]);
    result = fma(own_state[i], staged[token][lane * OWN + i], result);
  }
  output_parts[token][lane][column] = s.query_factor * ((result.x + result.y) + (result.z + result.w));
}

void store_block(uint first, uint count) {
  uint own_column = workgroup.x * COLUMNS + column;
  for (uint token = lane; token < count && own_column < VALUE_DIM; token += LANES) {
    float sum = 0;
    [[unroll]] for (uint l = 0; l < LANES; ++l) sum += output_parts[token][l][column];
    outputs[(span.first_row + first + token) * OUT_STRIDE + head * VALUE_DIM + own_column] = sum;
  }
}

void store_state() {
  if (workgroup.x * COLUMNS + column >= VALUE_DIM) return;
  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    if (is_own(i)) state[state_at(span.state_out, i)] = own_state[i];
  }
}

void main() {
  if (workgroup.z >= step.span_count) return;
  span = span_at(workgroup.z);
  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    own_state[i] = span.state_in != NO_STATE && is_own(i) ? state[state_at(span.state_in, i)] : vec4(0);
  }
  load_block(0);

  [[dont_unroll]] for (uint first = 0; first < span.count; first += TOKENS) {
    stage_block();
    if (first + TOKENS < span.count) load_block(first + TOKENS);
    uint count = min(span.count - first, TOKENS);
    [[dont_unroll]] for (uint token = 0; token < count; ++token) {
      advance(token);
      if (first + token + 1 == span.settled) store_state();
    }
    barrier();
    store_block(first, count);
  }
}
