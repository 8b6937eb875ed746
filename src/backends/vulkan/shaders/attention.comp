// attention: flash attention in f32, for decoding in every tier and for prefill without matrix units.
//
// A workgroup serves QUERY_HEADS heads that share a KV head, for QUERY_TOKENS tokens, over its split of the context,
// so K and V are read once for all of them. It takes a page at a time. Four threads score each key. Then a thread
// owns 8 dims of every LANES-th value and keeps a running softmax of its own; the lanes are joined at the end.
// Cache cells past the last token are never read.
// Needs: THREADS == 4 * PAGE_TOKENS >= LANES * HEAD_DIM / 8. Any subgroup size works.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/attention.glsl"
#include "include/cache_reads.glsl"
#include "include/softmax_lanes.glsl"

layout(constant_id = 100) const uint QUERY_HEADS = 1;
layout(constant_id = 101) const bool CACHE_F32 = false;

layout(binding = 1) readonly buffer Queries { vec4 queries[]; };

const uint QUERIES = QUERY_HEADS * QUERY_TOKENS;
const uint OCTETS = HEAD_DIM / 8;
const uint KEY_LOADS = (OCTETS + 3) / 4;
const uint VALUE_LOADS = PAGE_TOKENS / LANES;

// Eight numbers as the cache stores them.
struct Octet {
  uvec4 first;
  uvec4 second;
};

#define LOAD_OCTET(cache, at) \
  (CACHE_F32 ? Octet(cache[2 * (at)], cache[2 * (at) + 1]) : Octet(LOAD_PACKED(cache, at), uvec4(0)))

vec4 low_half(Octet o) {
  return CACHE_F32 ? uintBitsToFloat(o.first) : low_quad(o.first);
}

vec4 high_half(Octet o) {
  return CACHE_F32 ? uintBitsToFloat(o.second) : high_quad(o.first);
}

shared vec4 staged_queries[QUERIES][HEAD_DIM / 4];
shared float score_parts[QUERIES][THREADS];

Run run;
uint first_head;
Octet own_keys[KEY_LOADS];
Octet own_values[VALUE_LOADS];

float largest[QUERIES];
float total[QUERIES];
vec4 low_sums[QUERIES];
vec4 high_sums[QUERIES];

uint octet_at(uint row, uint octet) {
  return row * (CACHE_STRIDE / 8) + first_head / (HEADS / KV_HEADS) * OCTETS + octet;
}

void load_keys(uint page, uint start) {
  uint row = cache_row(run, start, page * PAGE_TOKENS, thread / 4);
  [[unroll]] for (uint i = 0; i < KEY_LOADS; ++i) {
    own_keys[i] = LOAD_OCTET(keys, octet_at(row, min(4 * i + thread % 4, OCTETS - 1)));
  }
}

void load_values(uint page, uint start) {
  [[unroll]] for (uint i = 0; i < VALUE_LOADS; ++i) {
    uint row = cache_row(run, start, page * PAGE_TOKENS, i * LANES + thread / OCTETS);
    own_values[i] = LOAD_OCTET(values, octet_at(row, thread % OCTETS));
  }
}

void stage_queries() {
  for (uint index = thread; index < QUERIES * HEAD_DIM / 4; index += THREADS) {
    uint query = index / (HEAD_DIM / 4);
    uint quad = index % (HEAD_DIM / 4);
    uint row = run.first_row + min(query / QUERY_HEADS, run.count - 1);
    uint head = first_head + query % QUERY_HEADS;
    staged_queries[query][quad] = SCORE_SCALE * queries[(row * QUERY_STRIDE + head * HEAD_DIM) / 4 + quad];
  }
}

void score_keys() {
  [[unroll]] for (uint q = 0; q < QUERIES; ++q) {
    vec4 products = vec4(0);
    [[unroll]] for (uint i = 0; i < KEY_LOADS; ++i) {
      uint octet = 4 * i + thread % 4;
      if (OCTETS % 4 != 0 && octet >= OCTETS) continue;
      products = fma(low_half(own_keys[i]), staged_queries[q][2 * octet], products);
      products = fma(high_half(own_keys[i]), staged_queries[q][2 * octet + 1], products);
    }
    score_parts[q][thread] = (products.x + products.y) + (products.z + products.w);
  }
}

void add_values(uint page) {
  uint lane = thread / OCTETS;
  [[unroll]] for (uint q = 0; q < QUERIES; ++q) {
    float scores[VALUE_LOADS];
    float before = largest[q];
    [[unroll]] for (uint i = 0; i < VALUE_LOADS; ++i) {
      uint key = i * LANES + lane;
      float score = (score_parts[q][4 * key] + score_parts[q][4 * key + 1]) +
                    (score_parts[q][4 * key + 2] + score_parts[q][4 * key + 3]);
      if (CAP > 0) score = soft_cap(score, CAP);
      scores[i] = sees(run.first_position + q / QUERY_HEADS, page * PAGE_TOKENS + key) ? score : MASKED;
      largest[q] = max(largest[q], scores[i]);
    }
    float fade = exp(before - largest[q]);
    total[q] *= fade;
    low_sums[q] *= fade;
    high_sums[q] *= fade;
    [[unroll]] for (uint i = 0; i < VALUE_LOADS; ++i) {
      float weight = exp(scores[i] - largest[q]);
      total[q] += weight;
      low_sums[q] += weight * low_half(own_values[i]);
      high_sums[q] += weight * high_half(own_values[i]);
    }
  }
}

void store_query(uint q, uint quad) {
  uint row = run.first_row + q / QUERY_HEADS;
  uint head = first_head + q % QUERY_HEADS;
  Partial joined = join_lanes(quad);
  if (SPLITS == 1) {
    store_output(row, head, quad, result_of(joined, head));
    return;
  }
  uint at = split_at(row, head, workgroup.z);
  out_quads[at + quad] = joined.sum;
  if (quad == 0) out_quads[at + HEAD_DIM / 4] = vec4(joined.largest, joined.total, 0, 0);
}

void main() {
  first_head = workgroup.x * QUERY_HEADS;
  run = run_at(workgroup.y);
  if (run.count == 0) return;
  uint first_page = run.first_key / PAGE_TOKENS + workgroup.z * pages_per_split(run);
  uint end_page = min(first_page + pages_per_split(run), run.last_position / PAGE_TOKENS + 1);
  if (first_page >= end_page) return;

  bool owns_values = LANES * OCTETS == THREADS || thread < LANES * OCTETS;
  uint start = page_start(run, first_page);
  load_keys(first_page, start);
  if (owns_values) load_values(first_page, start);
  stage_queries();
  [[unroll]] for (uint q = 0; q < QUERIES; ++q) {
    largest[q] = LOWEST;
    total[q] = 0;
    low_sums[q] = high_sums[q] = vec4(0);
  }

  [[dont_unroll]] for (uint page = first_page; page < end_page; ++page) {
    start = page_start(run, min(page + 1, end_page - 1));
    barrier();
    score_keys();
    if (page + 1 < end_page) load_keys(page + 1, start);
    barrier();
    if (owns_values) {
      add_values(page);
      if (page + 1 < end_page) load_values(page + 1, start);
    }
  }

  [[unroll]] for (uint q = 0; q < QUERIES; ++q) {
    if (q > 0) barrier();
    if (owns_values) {
      uint lane = thread / OCTETS;
      uint octet = thread % OCTETS;
      if (octet == 0) lane_weights[lane] = vec2(largest[q], total[q]);
      lane_sums[lane][2 * octet] = low_sums[q];
      lane_sums[lane][2 * octet + 1] = high_sums[q];
    }
    barrier();
    if (thread < HEAD_DIM / 4 && q / QUERY_HEADS < run.count) store_query(q, thread);
  }
}
