// sample_draw: temperature, top-k, top-p and min-p, then the draw. graph/step.hpp has the rules.
//
// One workgroup per row. Nothing is sorted. A token's rank is its distance below the best score, in fixed point; each
// filter lowers a cutoff on it, found a byte at a time from histograms. Those add integers, so every run gives the same
// bits. Needs: 256 <= THREADS <= 1024.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/reduce.glsl"
#include "include/sampler.glsl"
#include "include/noise.glsl"

layout(binding = 1) readonly buffer Scores { vec4 scores[]; };
layout(binding = 2) readonly buffer Peaks { float peaks[]; };
layout(binding = 3) writeonly buffer Remembered { uint remembered[]; };
layout(binding = 4) writeonly buffer Results { int results[]; };

const int NON_FINITE_LOGITS = -2;  // graph/step.hpp
const uint NOBODY = 0xFFFFFFFF;

// Noise lies between -3.2 and 22.9, so a token this many nats below the best cannot win.
const float HOPELESS = 27;

Output request;
float best;
uint cutoff;  // tokens of a higher rank are out

// An unsigned integer that orders as the float does.
uint ordered(float x) {
  uint bits = floatBitsToUint(x);
  return bits >= 0x80000000 ? ~bits : bits | 0x80000000;
}

float from_ordered(uint bits) {
  return uintBitsToFloat(bits >= 0x80000000 ? bits & 0x7FFFFFFF : ~bits);
}

// In nats.
float distance_of(float score) {
  return min((best - score) * request.inverse_temperature, 31);
}

uint rank_of(float distance) {
  return uint(distance * 134217728.0);
}

float peak_of(uint slice) {
  return peaks[workgroup.x * SLICES + slice];
}

vec4 scores_of(uint slice, uint quad) {
  return scores[(workgroup.x * SLICES + slice) * 8 + quad];
}

// Once few enough tokens are left, each thread holds one, and passes no longer go to memory.
bool shortlisted;
uint own_candidate;
float own_distance;

// Runs the statement for each of this thread's tokens within the cutoff, with `token` and `distance` set.
#define FOR_EACH_CANDIDATE(statement)                                           \
  if (shortlisted) {                                                            \
    uint token = own_candidate;                                                 \
    float distance = own_distance;                                              \
    if (token != NOBODY && rank_of(distance) <= cutoff) { statement; }          \
  } else {                                                                      \
    for (uint slice = thread; slice < SLICES; slice += THREADS) {               \
      if (rank_of(distance_of(peak_of(slice))) > cutoff) continue;              \
      vec4 quads[8];                                                            \
      [[unroll]] for (uint q = 0; q < 8; ++q) quads[q] = scores_of(slice, q);   \
      [[unroll]] for (uint i = 0; i < 32; ++i) {                                \
        uint token = 32 * slice + i;                                            \
        float distance = distance_of(quads[i / 4][i % 4]);                      \
        if (token < VOCABULARY && rank_of(distance) <= cutoff) { statement; }   \
      }                                                                         \
    }                                                                           \
  }

shared uint listed;
shared uint listed_tokens[THREADS];
shared float listed_distances[THREADS];

void enlist(uint token, float distance) {
  uint place = atomicAdd(listed, 1);
  if (place >= THREADS) return;
  listed_tokens[place] = token;
  listed_distances[place] = distance;
}

// The list's order varies from run to run, and nothing after it depends on the order.
void try_to_shortlist() {
  FOR_EACH_CANDIDATE(enlist(token, distance))
  barrier();
  shortlisted = listed <= THREADS;
  own_candidate = thread < listed ? listed_tokens[thread] : NOBODY;
  own_distance = listed_distances[thread];
}

shared uint listed_mass;

// Relative to the best token's.
float mass_of_candidates() {
  const float unit = 2097152;  // a whole shortlist fits 31 bits
  float mass = 0;
  FOR_EACH_CANDIDATE(mass += exp(-distance))
  if (!shortlisted) return workgroup_sum(mass);
  atomicAdd(listed_mass, uint(mass * unit + 0.5));
  barrier();
  return float(listed_mass) / unit;
}

shared uint histogram[256];
shared uint sixteen_bins[16];
shared uvec2 found;

void tally(uint rank, uint weight, uint prefix, int shift) {
  if (((rank ^ prefix) >> shift) < 256) atomicAdd(histogram[(rank >> shift) & 255], weight);
}

// The first bin at which the running weight reaches `wanted`, or else the last; and what that bin has to supply.
uvec2 find_bin(uint wanted) {
  if (thread < 16) {
    uint sum = 0;
    [[unroll]] for (uint i = 0; i < 16; ++i) sum += histogram[16 * thread + i];
    sixteen_bins[thread] = sum;
  }
  barrier();
  if (thread < 256) {
    uint before = 0;
    [[unroll]] for (uint i = 0; i < 15; ++i) {
      before += uint(i < thread / 16) * sixteen_bins[i] + uint(i < thread % 16) * histogram[thread / 16 * 16 + i];
    }
    bool reaches = before + histogram[thread] >= wanted || thread == 255;
    if (before < wanted && reaches) found = uvec2(thread, wanted - before);
  }
  barrier();
  return found;
}

const uint COUNT_PEAKS = 0, COUNT_TOKENS = 1, WEIGH_TOKENS = 2;

// Lowers the cutoff to the first rank at which the count, or `mass_scale` * mass, adds up to `wanted`. Peaks only give
// a bound, for which the first two bytes do.
void tighten(uint measure, uint wanted, float mass_scale) {
  uint prefix = 0;
  [[dont_unroll]] for (int shift = 24; shift >= (measure == COUNT_PEAKS ? 16 : 0); shift -= 8) {
    if (thread < 256) histogram[thread] = 0;
    barrier();
    if (measure == COUNT_PEAKS) {
      [[unroll]] for (uint first = 0; first < SLICES; first += THREADS) {
        uint rank = rank_of(distance_of(peak_of(min(first + thread, SLICES - 1))));
        if (first + thread < SLICES && rank <= cutoff) tally(rank, 1, prefix, shift);
      }
    } else {
      FOR_EACH_CANDIDATE(uint weight = measure == COUNT_TOKENS ? 1 : uint(exp(-distance) * mass_scale + 0.5);
                         tally(rank_of(distance), weight, prefix, shift))
    }
    barrier();
    uvec2 bin = find_bin(wanted);
    prefix |= bin.x << shift;
    wanted = bin.y;
    cutoff = min(cutoff, prefix | ((1u << shift) - 1));
  }
}

shared uint best_score;
shared uint best_bid;
shared uint winner;

void elect_greedily() {
  for (uint slice = thread; slice < SLICES; slice += THREADS) {
    if (peak_of(slice) != best) continue;
    uint first = NOBODY;
    [[unroll]] for (uint quad = 0; quad < 8; ++quad) {
      bvec4 is_best = equal(scores_of(slice, quad), vec4(best));
      uvec4 tokens = mix(uvec4(NOBODY), 32 * slice + 4 * quad + uvec4(0, 1, 2, 3), is_best);
      first = min(first, min(min(tokens.x, tokens.y), min(tokens.z, tokens.w)));
    }
    atomicMin(winner, first);
  }
}

void elect_at_random() {
  cutoff = rank_of(HOPELESS);
  shortlisted = false;
  if (request.top_k != 0) {
    // The k best tokens are no worse than the k best peaks.
    tighten(COUNT_PEAKS, request.top_k, 0);
    if (request.top_k <= THREADS) try_to_shortlist();
    tighten(COUNT_TOKENS, request.top_k, 0);
  }
  if (request.top_p < 1) {
    const float whole = 2147483648.0;
    tighten(WEIGH_TOKENS, max(uint(request.top_p * whole), 1), whole / mass_of_candidates());
  }
  cutoff = min(cutoff, rank_of(min(request.min_p_distance, HOPELESS)));

  uint own_bid = 0;
  uint own_token = NOBODY;
  FOR_EACH_CANDIDATE(uint bid = ordered(gumbel_noise(request.noise_key, token) - distance);
                     if (bid > own_bid) { own_bid = bid; own_token = token; })
  atomicMax(best_bid, own_bid);
  barrier();
  if (own_bid == best_bid) atomicMin(winner, own_token);
}

void main() {
  uint own_best = 0;
  [[unroll]] for (uint first = 0; first < SLICES; first += THREADS) {
    own_best = max(own_best, ordered(peak_of(min(first + thread, SLICES - 1))));
  }
  if (workgroup.x >= step.output_count) return;
  request = output_at(workgroup.x);
  if (thread == 0) {
    best_score = best_bid = listed = listed_mass = 0;
    winner = NOBODY;
  }
  barrier();
  atomicMax(best_score, own_best);
  barrier();
  best = from_ordered(best_score);

  if (is_finite(best)) {
    if (request.inverse_temperature == 0) elect_greedily();
    else elect_at_random();
  }
  barrier();
  if (thread != 0) return;
  results[step.results_at + workgroup.x] = winner == NOBODY ? NON_FINITE_LOGITS : int(winner);
  remembered[request.memory_at] = winner == NOBODY ? 0 : winner;
}
