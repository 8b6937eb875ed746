// sample_bisect: temperature, top-k, top-p and min-p, then the draw, with a fixed amount of work.
// graph/step.hpp has the rules.
//
// One workgroup per row. Top-k and top-p each raise a floor on the keys, which is found two bits at a time in 16 passes
// over the whole row. Then every token bids, whether or not it was kept. Sums have a fixed order, and every barrier is
// under conditions on the row's settings alone. Needs: THREADS % 16 == 0.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/reduce.glsl"
#include "include/sampler.glsl"
#include "include/sampler_keys.glsl"
#include "include/noise.glsl"

layout(binding = 1) readonly buffer Keys { ivec4 keys[]; };
layout(binding = 2) writeonly buffer Remembered { uint remembered[]; };
layout(binding = 3) writeonly buffer Results { int results[]; };

const int NON_FINITE_LOGITS = -2;  // graph/step.hpp
const uint NOBODY = 0xFFFFFFFF;
const uint QUADS = SLICES * 8;
const float FARTHEST = 64;  // in nats, and far beyond the range of the noise

Output request;
int best;

ivec4 keys_at(uint quad) {
  return keys[workgroup.x * QUADS + quad];
}

// Below the best score, in nats.
vec4 distances_of(ivec4 key) {
  return clamp((from_keys(ivec4(best)) - from_keys(key)) * request.inverse_temperature, 0, FARTHEST);
}

// The number of tokens above each of three floors, or their mass relative to the best token's. Every thread gets the
// same. One workgroup_sum() may follow another at once: each of its arrays is written a barrier after it was last read.
vec3 measure_above(ivec3 floors, bool weighs) {
  vec3 sums = vec3(0);
  for (uint quad = thread; quad < QUADS; quad += THREADS) {
    ivec4 key = keys_at(quad);
    vec4 weights = vec4(1);
    if (weighs) weights = exp(-distances_of(key));
    [[unroll]] for (uint i = 0; i < 4; ++i) sums += mix(vec3(0), vec3(weights[i]), greaterThan(ivec3(key[i]), floors));
  }
  sums.x = workgroup_sum(sums.x);
  sums.y = workgroup_sum(sums.y);
  sums.z = workgroup_sum(sums.z);
  return sums;
}

// The highest floor that leaves at least the wanted measure above it.
int highest_floor(float wanted, bool weighs) {
  int found = PADDING;
  [[dont_unroll]] for (int shift = 30; shift >= 0; shift -= 2) {
    ivec3 trials = found ^ (ivec3(1, 2, 3) << shift);
    ivec3 enough = mix(ivec3(found), trials, greaterThanEqual(measure_above(trials, weighs), vec3(wanted)));
    found = max(enough.x, max(enough.y, enough.z));
  }
  return found;
}

// Top-k and top-p keep the keys above this.
int floor_of_kept() {
  int found = PADDING;
  if (request.top_k != 0) found = highest_floor(float(request.top_k), false);
  if (request.top_p < 1) {
    float wanted = request.top_p * measure_above(ivec3(found), true).x;
    found = max(found, highest_floor(wanted, true));
  }
  return min(found, best - 1);
}

// gumbel_noise(), with both of its forms computed.
float noise_of(uint token) {
  uint bits = mix_bits(mix_bits(token ^ request.noise_key.x) + request.noise_key.y);
  float u = (float(bits) + 0.5) / 4294967296.0;
  float series = u * (1 + u * (0.5 + u * (1.0 / 3 + u * 0.25)));
  return -log(mix(-log((float(~bits) + 0.5) / 4294967296.0), series, u < 0.03125));
}

ivec4 random_bids(uint quad, int floor_key) {
  ivec4 key = keys_at(quad);
  vec4 distances = distances_of(key);
  vec4 noise = vec4(noise_of(4 * quad), noise_of(4 * quad + 1), noise_of(4 * quad + 2), noise_of(4 * quad + 3));
  ivec4 bids = mix(ivec4(PADDING), keys_of(noise - distances), greaterThan(key, ivec4(floor_key)));
  return mix(ivec4(PADDING), bids, lessThanEqual(distances, vec4(request.min_p_distance)));
}

shared int best_key;
shared int best_bid;
shared uint winner;

void main() {
  if (workgroup.x >= step.output_count) return;
  request = output_at(workgroup.x);
  if (thread == 0) {
    best_key = best_bid = PADDING;
    winner = NOBODY;
  }
  barrier();

  ivec4 own_best = ivec4(PADDING);
  for (uint quad = thread; quad < QUADS; quad += THREADS) own_best = max(own_best, keys_at(quad));
  atomicMax(best_key, max(max(own_best.x, own_best.y), max(own_best.z, own_best.w)));
  barrier();
  best = best_key;

  bool is_greedy = request.inverse_temperature == 0;
  int floor_key = PADDING;
  if (!is_greedy) floor_key = floor_of_kept();

  int own_bid = PADDING;
  uint own_token = 0;
  for (uint quad = thread; quad < QUADS; quad += THREADS) {
    ivec4 bids = is_greedy ? keys_at(quad) : random_bids(quad, floor_key);
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      own_token = mix(own_token, 4 * quad + i, bids[i] > own_bid);
      own_bid = max(own_bid, bids[i]);
    }
  }
  atomicMax(best_bid, own_bid);
  barrier();
  atomicMin(winner, mix(NOBODY, own_token, own_bid == best_bid));
  barrier();

  if (thread != 0) return;
  results[step.results_at + workgroup.x] = mix(int(winner), NON_FINITE_LOGITS, best == SPOILED);
  remembered[request.memory_at] = mix(winner, 0u, best == SPOILED);
}
