// attention_coopmat: flash attention for prefill, on cooperative matrices.
//
// A workgroup serves one head for QUERY_TOKENS tokens, a subgroup M of them, KEYS keys at a time. How a matrix is spread
// over lanes is not specified, so scores pass through shared memory, where SHARERS lanes take the softmax of a row.
// Cache cells past the last token are never read.
// Needs: an f16 cache; K and N divide KEYS and HEAD_DIM; KEYS divides a page; 8 * SHARERS <= KEYS.
#version 460
#include "include/common.glsl"
#include "include/coopmat.glsl"
#include "include/step.glsl"
#include "include/attention.glsl"

layout(constant_id = 100) const uint KEYS = 32;

layout(binding = 1) readonly buffer Queries { vec4 queries[]; };
layout(binding = 2) readonly buffer Keys { uvec4 keys[]; };
layout(binding = 3) readonly buffer Values { uvec4 values[]; };

const uint OCTETS = HEAD_DIM / 8;
const uint SHARERS = SUBGROUP / M;
const uint LOADS = (KEYS * OCTETS + THREADS - 1) / THREADS;

// In vectors, each padded by one against bank conflicts.
const uint CACHE_PITCH = OCTETS + 1;
const uint SCORE_PITCH = KEYS / 4 + 1;
const uint WEIGHT_PITCH = KEYS / 8 + 1;

shared uvec4 staged_keys[KEYS * CACHE_PITCH];
shared uvec4 staged_values[KEYS * CACHE_PITCH];
shared vec4 scores[QUERY_TOKENS * SCORE_PITCH];    // also carries row factors and the results
shared uvec4 weights[QUERY_TOKENS * WEIGHT_PITCH];  // f16; also carries the queries

Run run;
uint first_query;  // of this subgroup
uint own_query;
uint sharer;
uvec4 next_keys[LOADS];
uvec4 next_values[LOADS];

Left load_queries(uint first_dim) {
  uint row = run.first_row + min(own_query, run.count - 1);
  uint at = (row * QUERY_STRIDE + workgroup.x * HEAD_DIM + first_dim) / 4;
  for (uint octet = sharer; octet < K / 8; octet += SHARERS) {
    weights[own_query * WEIGHT_PITCH + octet] = uvec4(pack_halves(SCORE_SCALE * queries[at + 2 * octet]),
                                                      pack_halves(SCORE_SCALE * queries[at + 2 * octet + 1]));
  }
  subgroup_sync();
  Left slice;
  coopMatLoad(slice, weights, first_query * WEIGHT_PITCH, WEIGHT_PITCH, BY_ROWS);
  subgroup_sync();
  return slice;
}

void load_block(uint first_key) {
  uint start = page_start(run, first_key / PAGE_TOKENS) + first_key % PAGE_TOKENS;
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint key = index / OCTETS;
    uint at = (start + key) * (CACHE_STRIDE / 8) + workgroup.x / (HEADS / KV_HEADS) * OCTETS + index % OCTETS;
    bool present = key < KEYS && first_key + key <= run.last_position;
    next_keys[i] = present ? keys[at] : uvec4(0);
    next_values[i] = present ? values[at] : uvec4(0);
  }
}

void stage_block() {
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    uint index = i * THREADS + thread;
    if (index >= KEYS * OCTETS) continue;
    staged_keys[index / OCTETS * CACHE_PITCH + index % OCTETS] = next_keys[i];
    staged_values[index / OCTETS * CACHE_PITCH + index % OCTETS] = next_values[i];
  }
}

vec4 masked_scores(uint first_key, uint quad) {
  vec4 row = scores[own_query * SCORE_PITCH + quad];
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    if (!sees(run.first_position + own_query, first_key + 4 * quad + i)) row[i] = 2 * LOWEST;
  }
  return row;
}

// Turns this lane's share of a row of scores into weights. Returns the factor by which earlier sums fade.
float take_softmax(uint first_key, inout float largest, inout float total) {
  vec4 peaks = vec4(largest);
  [[unroll]] for (uint quad = 0; quad < KEYS / 4; ++quad) peaks = max(peaks, masked_scores(first_key, quad));
  float peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
  float fade = exp(largest - peak);
  largest = peak;
  total *= fade;
  [[unroll]] for (uint first = 0; first < KEYS / 8; first += SHARERS) {
    uint octet = first + sharer;
    vec4 low = exp(masked_scores(first_key, 2 * octet) - peak);
    vec4 high = exp(masked_scores(first_key, 2 * octet + 1) - peak);
    total += dot(low + high, vec4(1));
    weights[own_query * WEIGHT_PITCH + octet] = uvec4(pack_halves(low), pack_halves(high));
  }
  return fade;
}

// A matrix whose rows are filled with their lanes' factor.
Sums spread(float factor) {
  subgroup_sync();
  for (uint quad = sharer; quad < N / 4; quad += SHARERS) scores[own_query * SCORE_PITCH + quad] = vec4(factor);
  subgroup_sync();
  Sums factors;
  coopMatLoad(factors, scores, first_query * SCORE_PITCH, SCORE_PITCH, BY_ROWS);
  return factors;
}

shared float totals[QUERY_TOKENS][SHARERS];

void main() {
  run = run_at(workgroup.y);
  if (run.count == 0) return;
  first_query = gl_SubgroupID * M;
  own_query = first_query + gl_SubgroupInvocationID % M;
  sharer = gl_SubgroupInvocationID / M;

  uint first_block = run.first_key / KEYS * KEYS;
  load_block(first_block);
  Left query_slices[HEAD_DIM / K];
  [[unroll]] for (uint d = 0; d < HEAD_DIM / K; ++d) query_slices[d] = load_queries(d * K);
  Sums sums[HEAD_DIM / N];
  [[unroll]] for (uint d = 0; d < HEAD_DIM / N; ++d) sums[d] = Sums(0);
  float largest = LOWEST;
  float total = 0;

  for (uint first_key = first_block; first_key <= run.last_position; first_key += KEYS) {
    stage_block();
    if (first_key + KEYS <= run.last_position) load_block(first_key + KEYS);
    barrier();

    [[unroll]] for (uint key = 0; key < KEYS; key += N) {
      Sums block_scores = Sums(0);
      [[unroll]] for (uint d = 0; d < HEAD_DIM / K; ++d) {
        Right block_keys;
        coopMatLoad(block_keys, staged_keys, key * CACHE_PITCH + d * K / 8, CACHE_PITCH, BY_COLUMNS);
        block_scores = coopMatMulAdd(query_slices[d], block_keys, block_scores);
      }
      coopMatStore(block_scores, scores, first_query * SCORE_PITCH + key / 4, SCORE_PITCH, BY_ROWS);
    }
    subgroup_sync();
    Sums fade = spread(take_softmax(first_key, largest, total));
    [[unroll]] for (uint d = 0; d < HEAD_DIM / N; ++d) sums[d] *= fade;

    [[unroll]] for (uint key = 0; key < KEYS; key += K) {
      Left block_weights;
      coopMatLoad(block_weights, weights, first_query * WEIGHT_PITCH + key / 8, WEIGHT_PITCH, BY_ROWS);
      [[unroll]] for (uint d = 0; d < HEAD_DIM / N; ++d) {
        Right block_values;
        coopMatLoad(block_values, staged_values, key * CACHE_PITCH + d * N / 8, CACHE_PITCH, BY_ROWS);
        sums[d] = coopMatMulAdd(block_weights, block_values, sums[d]);
      }
    }
    barrier();
  }

  totals[own_query][sharer] = total;
  subgroup_sync();
  total = 0;
  [[unroll]] for (uint i = 0; i < SHARERS; ++i) total += totals[own_query][i];
  [[unroll]] for (uint d = 0; d < HEAD_DIM / N; ++d) {
    coopMatStore(sums[d], scores, first_query * SCORE_PITCH, SCORE_PITCH, BY_ROWS);
    subgroup_sync();
    for (uint quad = sharer; quad < N / 4 && own_query < run.count; quad += SHARERS) {
      vec4 sum = scores[own_query * SCORE_PITCH + quad];
      store_output(run.first_row + own_query, workgroup.x, d * N / 4 + quad, sum / total);
    }
    subgroup_sync();
  }
}
