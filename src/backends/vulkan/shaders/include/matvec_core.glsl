// The sums of a product for a few tokens, in any weight type. With INT8, by integer dot products.
//
// Bandwidth and latency set the speed. A workgroup takes ROWS rows, a thread one row and every LANES-th group of it.
// Weights are asked for first, and while they travel the workgroup stages x in shared memory, CHUNK groups at a time.
// Needs: TOKENS * ROWS / 4 <= THREADS; CHUNK is all groups or a multiple of AHEAD * LANES. Any subgroup size works.
//
// The kernel declares SUM_GROUPS, the length of a sum, and defines these two.
Group fetch_group(uint own_row, uint group);
vec4 fetch_input(uint row, uint quad);

layout(constant_id = 100) const uint TOKENS = 1;
layout(constant_id = 101) const uint ROWS = 16;
layout(constant_id = 102) const uint CHUNK = 1;
layout(constant_id = 103) const uint AHEAD = 1;  // groups that a thread keeps in flight
layout(constant_id = 104) const bool CONVERTED = false;  // with INT8: whether convert.comp has done the norm and the rounding

const uint LANES = THREADS / ROWS;

// An RMS norm's factor can wait until after the product, which saves a pass over x.
const bool LATE_NORM = NORM == RMS_NORM && !SHIFT && TOKENS == 1;

float sums[TOKENS];
shared float lane_sums[TOKENS][LANES][ROWS];

#ifdef INT8
#include "int8_dot.glsl"
#include "quantize.glsl"

shared uvec4 staged_codes[TOKENS][2 * CHUNK];
shared vec2 staged_factors[TOKENS][2 * CHUNK];

void stage_unit(uint token, uint unit, vec4 values[4]) {
  Quantized q = quantize(values, 1);  // every workgroup does this, and waits for it
  staged_codes[token][unit] = q.codes;
  staged_factors[token][unit] = q.scale_and_sum;
}

layout(binding = 2) readonly buffer ConvertedIn { uvec4 converted[]; };

void copy_chunk(uint tokens, uint first_group) {
  [[unroll]] for (uint first = 0; first < TOKENS * CHUNK; first += THREADS) {
    uint token = (first + thread) / CHUNK;
    uint group = (first + thread) % CHUNK;
    if (token >= tokens || first_group + group >= SUM_GROUPS) continue;
    uint at = 3 * (token * SUM_GROUPS + first_group + group);
    vec4 factors = uintBitsToFloat(converted[at + 2]);
    [[unroll]] for (uint unit = 0; unit < 2; ++unit) {
      staged_codes[token][2 * group + unit] = converted[at + unit];
      staged_factors[token][2 * group + unit] = unit == 0 ? factors.xy : factors.zw;
    }
  }
}

void accumulate(Group g, uint group) {
  Int8Group w = int8_weights_of(g);
  [[unroll]] for (uint t = 0; t < TOKENS; ++t) {
    vec4 factors = vec4(staged_factors[t][2 * group], staged_factors[t][2 * group + 1]);
    sums[t] = add_product(sums[t], w, Int8Group(staged_codes[t][2 * group], staged_codes[t][2 * group + 1], factors));
  }
}
#else
shared vec4 staged[TOKENS][8][CHUNK];

void stage_unit(uint token, uint unit, vec4 values[4]) {
  [[unroll]] for (uint i = 0; i < 4; ++i) staged[token][unit % 2 * 4 + i][unit / 2] = values[i];
}

void accumulate(Group g, uint group) {
  [[unroll]] for (uint quad = 0; quad < 8; ++quad) {
    vec4 w = weights_of(g, quad);
    [[unroll]] for (uint t = 0; t < TOKENS; ++t) sums[t] += dot(w, staged[t][quad][group]);
  }
}
#endif

// Stages a token's chunk in units of 16 numbers, and returns this thread's share of its sum of squares.
float stage_chunk(uint token, uint input_row, uint first_group, vec2 statistics) {
  float squares = 0;
  [[unroll]] for (uint first = 0; first < 2 * CHUNK; first += THREADS) {
    uint unit = first + thread;
    if (unit < 2 * min(CHUNK, SUM_GROUPS - first_group)) {
      vec4 values[4];
      [[unroll]] for (uint i = 0; i < 4; ++i) {
        uint quad = 8 * first_group + 4 * unit + i;
        vec4 x = fetch_input(input_row, quad);
        squares += dot(x, x);
        values[i] = normalized(x, quad, statistics);
      }
      stage_unit(token, unit, values);
    }
  }
  return squares;
}

shared vec2 token_statistics[TOKENS];
Group ahead[AHEAD];

uint thread_row() {
  return min(workgroup.x * ROWS + thread % ROWS, own_rows() - 1);
}

void request_weights() {
  [[unroll]] for (uint i = 0; i < AHEAD; ++i) {
    ahead[i] = fetch_group(thread_row(), min(thread / ROWS + i * LANES, SUM_GROUPS - 1));
  }
}

// Takes the input's rows from `first_token` on.
void multiply(uint first_token, uint tokens) {
  const bool early_norm = NORM != NO_NORM && !LATE_NORM;
  if (early_norm) {
    for (uint t = 0; t < tokens; ++t) {
      vec2 statistics = row_statistics(first_token + t);
      if (thread == 0) token_statistics[t] = statistics;
    }
    barrier();
  }

  uint lane = thread / ROWS;
  [[unroll]] for (uint t = 0; t < TOKENS; ++t) sums[t] = 0;
  float squares = 0;
  for (uint chunk = 0; chunk < SUM_GROUPS; chunk += CHUNK) {
    if (chunk > 0) barrier();
#ifdef INT8
    if (CONVERTED) copy_chunk(tokens, chunk);
#endif
    for (uint t = 0; !CONVERTED && t < tokens; ++t) {
      squares += stage_chunk(t, first_token + t, chunk, early_norm ? token_statistics[t] : vec2(0, 1));
    }
    if (LATE_NORM) offer_term(squares);
    barrier();
    if (LATE_NORM) add_terms();

    for (uint first = chunk; first < min(chunk + CHUNK, SUM_GROUPS); first += AHEAD * LANES) {
      [[unroll]] for (uint i = 0; i < AHEAD; ++i) {
        uint group = first + i * LANES + lane;
        Group g = ahead[i];
        if (group + AHEAD * LANES < SUM_GROUPS) ahead[i] = fetch_group(thread_row(), group + AHEAD * LANES);
        if (SUM_GROUPS % (AHEAD * LANES) == 0 || group < SUM_GROUPS) accumulate(g, group - chunk);
      }
    }
  }

  [[unroll]] for (uint t = 0; t < TOKENS; ++t) lane_sums[t][lane][thread % ROWS] = sums[t];
  barrier();
}

// The first threads each finish one quad of one token.
#define finished_token (thread / (ROWS / 4))
#define finished_row (workgroup.x * ROWS + thread % (ROWS / 4) * 4)

vec4 finished_quad() {
  vec4 quad = vec4(0);
  [[unroll]] for (uint lane = 0; lane < LANES; ++lane) {
    [[unroll]] for (uint i = 0; i < 4; ++i) quad[i] += lane_sums[finished_token][lane][thread % (ROWS / 4) * 4 + i];
  }
  return LATE_NORM ? quad * inverse_deviation(sum_of_terms()) : quad;
}
