// attention_coopmat: flash attention for prefill, on cooperative matrices.
//
// A workgroup serves one head for QUERY_TOKENS tokens, a subgroup M of them, KEYS keys at a time. With COOPMAT2 the
// softmax stays in registers; without, it takes a trip through shared memory. Cache cells past the last token are never
// read. push.rows is the height of the grid. The sums of a wide head would not fit the registers, so SPLITS workgroups
// each take a share of the values' dims, and all work out the scores.
// Needs: an f16 or int8 cache; K and N divide KEYS and HEAD_DIM / SPLITS; KEYS divides a page.
#version 460
#include "include/common.glsl"
#include "include/coopmat.glsl"
#include "include/step.glsl"
#include "include/attention.glsl"
#include "include/cache_reads.glsl"

layout(constant_id = 100) const uint KEYS = 32;

layout(binding = 1) readonly buffer Queries { vec4 queries[]; };

const float LOG2_E = 1.44269504;
const uint OCTETS = HEAD_DIM / 8;
const uint VALUE_DIMS = HEAD_DIM / SPLITS;
const uint VALUE_OCTETS = VALUE_DIMS / 8;
const uint KEY_LOADS = (KEYS * OCTETS + THREADS - 1) / THREADS;
const uint VALUE_LOADS = (KEYS * VALUE_OCTETS + THREADS - 1) / THREADS;

// A block's keys, then its values, as f16; beforehand, the queries. A vector of padding avoids bank conflicts.
const uint PITCH = OCTETS + 1;
const uint VALUE_PITCH = VALUE_OCTETS + 1;
const uint VALUES_AT = KEYS * PITCH;
const uint BLOCK_VECTORS = VALUES_AT + KEYS * VALUE_PITCH;
shared uvec4 staged[BLOCK_VECTORS > QUERY_TOKENS * PITCH ? BLOCK_VECTORS : QUERY_TOKENS * PITCH];

Run run;
uint first_query;  // of this subgroup
Sums sums[VALUE_DIMS / N];
Sums scores[KEYS / N];  // in powers of two
Left weights[KEYS / K];

// Both give:
//   begin_softmax(score, weight)  starts as if every query had seen this score, with this weight and no value
//   take_softmax(first_key)  turns `scores` into `weights`, and returns the factors by which earlier sums fade
//   totals()                 the sum of all weights so far, in every column of a query's row
//   strip, STRIP_PITCH       shared memory with room for N floats per query
#ifdef COOPMAT2
#include "include/softmax_in_registers.glsl"
#else
#include "include/softmax_in_shared.glsl"
#endif

uvec4 next_keys[KEY_LOADS];
uvec4 next_values[VALUE_LOADS];

void load_block(uint first_key) {
  uint start = page_start(run, first_key / PAGE_TOKENS) + first_key % PAGE_TOKENS;
  uint head_at = workgroup.x / (HEADS / KV_HEADS) * OCTETS;
  [[unroll]] for (uint i = 0; i < KEY_LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint row = cache_row(run, start, first_key, min(index / OCTETS, KEYS - 1));
    next_keys[i] = LOAD_PACKED(keys, row * (CACHE_STRIDE / 8) + head_at + index % OCTETS);
  }
  [[unroll]] for (uint i = 0; i < VALUE_LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint row = cache_row(run, start, first_key, min(index / VALUE_OCTETS, KEYS - 1));
    uint at = row * (CACHE_STRIDE / 8) + head_at + workgroup.z * VALUE_OCTETS + index % VALUE_OCTETS;
    next_values[i] = LOAD_PACKED(values, at);
  }
}

void stage_block() {
  [[unroll]] for (uint i = 0; i < KEY_LOADS; ++i) {
    uint index = i * THREADS + thread;
    if (KEYS * OCTETS % THREADS == 0 || index < KEYS * OCTETS) staged[index + index / OCTETS] = as_halves(next_keys[i]);
  }
  [[unroll]] for (uint i = 0; i < VALUE_LOADS; ++i) {
    uint index = i * THREADS + thread;
    if (KEYS * VALUE_OCTETS % THREADS != 0 && index >= KEYS * VALUE_OCTETS) continue;
    staged[VALUES_AT + index + index / VALUE_OCTETS] = as_halves(next_values[i]);
  }
}

void stage_queries() {
  const float scale = SCORE_SCALE * LOG2_E;
  [[unroll]] for (uint first = 0; first < QUERY_TOKENS * OCTETS; first += THREADS) {
    uint query = (first + thread) / OCTETS;
    uint octet = (first + thread) % OCTETS;
    uint at = ((run.first_row + min(query, run.count - 1)) * QUERY_STRIDE + workgroup.x * HEAD_DIM) / 4 + 2 * octet;
    uvec4 halves = uvec4(pack_halves(scale * queries[at]), pack_halves(scale * queries[at + 1]));
    if (query < QUERY_TOKENS) staged[query * PITCH + octet] = halves;
  }
}

void cap_scores() {
  [[unroll]] for (uint i = 0; i < KEYS / N; ++i) {
    [[unroll]] for (int j = 0; j < scores[i].length(); ++j) scores[i][j] = soft_cap(scores[i][j], CAP * LOG2_E);
  }
}

void store_results() {
  Sums inverse = Sums(1) / totals();
  [[unroll]] for (uint d = 0; d < VALUE_DIMS / N; ++d) {
    subgroup_sync();
    coopMatStore(sums[d] * inverse, strip, first_query * STRIP_PITCH, STRIP_PITCH, BY_ROWS);
    subgroup_sync();
    for (uint index = gl_SubgroupInvocationID; index < M * N / 4; index += SUBGROUP) {
      uint query = first_query + index / (N / 4);
      uint quad = index % (N / 4);
      vec4 result = strip[query * STRIP_PITCH + quad];
      if (query < run.count) store_output(run.first_row + query, workgroup.x, (workgroup.z * VALUE_DIMS + d * N) / 4 + quad, result);
    }
  }
}

void main() {
  run = run_at(push.rows - 1 - workgroup.y);  // later tokens have more keys, so they start first
  if (run.count == 0) return;
  first_query = gl_SubgroupID * M;
  uint first_block = run.first_key / KEYS * KEYS;
  load_block(first_block);

  stage_queries();
  barrier();
  Left query_slices[HEAD_DIM / K];
  [[unroll]] for (uint d = 0; d < HEAD_DIM / K; ++d) {
    coopMatLoad(query_slices[d], staged, first_query * PITCH + d * K / 8, PITCH, BY_ROWS);
  }
  [[unroll]] for (uint d = 0; d < VALUE_DIMS / N; ++d) sums[d] = Sums(0);
  begin_softmax(SINKS ? sinks[workgroup.x] * LOG2_E : LOWEST, float(SINKS));

  [[dont_unroll]] for (uint first_key = first_block; first_key <= run.last_position; first_key += KEYS) {
    barrier();
    stage_block();
    if (first_key + KEYS <= run.last_position) load_block(first_key + KEYS);
    barrier();

    [[unroll]] for (uint i = 0; i < KEYS / N; ++i) scores[i] = Sums(0);
    [[unroll]] for (uint d = 0; d < HEAD_DIM / K; ++d) {
      [[unroll]] for (uint i = 0; i < KEYS / N; ++i) {
        Right block_keys;
        coopMatLoad(block_keys, staged, i * N * PITCH + d * K / 8, PITCH, BY_COLUMNS);
        scores[i] = coopMatMulAdd(query_slices[d], block_keys, scores[i]);
      }
    }
    if (CAP > 0) cap_scores();
    Sums fade = take_softmax(first_key);
    [[unroll]] for (uint d = 0; d < VALUE_DIMS / N; ++d) sums[d] *= fade;
    [[unroll]] for (uint i = 0; i < KEYS / K; ++i) {
      [[unroll]] for (uint d = 0; d < VALUE_DIMS / N; ++d) {
        Right block_values;
        coopMatLoad(block_values, staged, VALUES_AT + i * K * VALUE_PITCH + d * N / 8, VALUE_PITCH, BY_ROWS);
        sums[d] = coopMatMulAdd(weights[i], block_values, sums[d]);
      }
    }
  }
  store_results();
}
