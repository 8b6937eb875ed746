// sample_draw: temperature, top-k, top-p and min-p, then the draw. graph/step.hpp has the rules.
//
// One workgroup per row. Nothing is sorted. A token's rank is its distance below the best score, in fixed point; each
// filter lowers a cutoff on it, found a byte at a time from histograms. Those add integers, so every run gives the same
// bits. Needs: THREADS >= 256.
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
const float WHOLE_MASS = 2147483648.0;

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

// In nats. Past 63, where no noise can lift a token to the top, all are alike.
float distance_of(float score) {
  return min((best - score) * request.inverse_temperature, 63);
}

uint rank_of(float distance) {
  return uint(distance * 67108864.0);
}

float peak_of(uint slice) {
  return peaks[workgroup.x * SLICES + slice];
}

// Runs the statement after it for each of this thread's tokens within the cutoff, with `token` and `distance` set.
#define FOR_EACH_CANDIDATE(statement)                                         \
  for (uint slice = thread; slice < SLICES; slice += THREADS) {               \
    if (rank_of(distance_of(peak_of(slice))) > cutoff) continue;              \
    [[unroll]] for (uint quad = 0; quad < 8; ++quad) {                        \
      vec4 four = scores[(workgroup.x * SLICES + slice) * 8 + quad];          \
      [[unroll]] for (uint i = 0; i < 4; ++i) {                               \
        uint token = 32 * slice + 4 * quad + i;                               \
        float distance = distance_of(four[i]);                                \
        if (token < VOCABULARY && rank_of(distance) <= cutoff) { statement; } \
      }                                                                       \
    }                                                                         \
  }

shared uint histogram[256];
shared uint sixteen_bins[16];

void tally(uint rank, uint weight, uint prefix, int shift) {
  if (((rank ^ prefix) >> shift) < 256) atomicAdd(histogram[(rank >> shift) & 255], weight);
}

// The first bin at which the running weight reaches `wanted`, which is left as what that bin has to supply.
uint find_bin(inout uint wanted) {
  if (thread < 16) {
    uint sum = 0;
    [[unroll]] for (uint i = 0; i < 16; ++i) sum += histogram[16 * thread + i];
    sixteen_bins[thread] = sum;
  }
  barrier();
  uint bin = 0;
  for (; bin < 240 && sixteen_bins[bin / 16] < wanted; bin += 16) wanted -= sixteen_bins[bin / 16];
  for (; bin < 255 && histogram[bin] < wanted; ++bin) wanted -= histogram[bin];
  barrier();
  return bin;
}

const uint COUNT_PEAKS = 0, COUNT_TOKENS = 1, WEIGH_TOKENS = 2;

// Lowers the cutoff to the first rank at which the count, or `mass_scale` * probability, adds up to `wanted`.
void tighten(uint measure, uint wanted, float mass_scale) {
  uint prefix = 0;
  [[dont_unroll]] for (int shift = 24; shift >= 0; shift -= 8) {
    if (thread < 256) histogram[thread] = 0;
    barrier();
    if (measure == COUNT_PEAKS) {
      for (uint s = thread; s < SLICES; s += THREADS) tally(rank_of(distance_of(peak_of(s))), 1, prefix, shift);
    } else {
      FOR_EACH_CANDIDATE(
          tally(rank_of(distance), measure == COUNT_TOKENS ? 1 : uint(exp(-distance) * mass_scale + 0.5), prefix, shift))
    }
    barrier();
    prefix |= find_bin(wanted) << shift;
    cutoff = min(cutoff, prefix | ((1u << shift) - 1));
  }
}

shared uint best_score;
shared uint best_bid;
shared uint winner;

void elect_greedily() {
  for (uint slice = thread; slice < SLICES; slice += THREADS) {
    if (peak_of(slice) != best) continue;
    [[unroll]] for (uint quad = 0; quad < 8; ++quad) {
      vec4 four = scores[(workgroup.x * SLICES + slice) * 8 + quad];
      [[unroll]] for (uint i = 0; i < 4; ++i) {
        if (four[i] == best) atomicMin(winner, 32 * slice + 4 * quad + i);
      }
    }
  }
}

void elect_at_random() {
  cutoff = NOBODY;
  if (request.top_k != 0) {
    // The k best tokens are no worse than the k best peaks.
    if (request.top_k < SLICES) tighten(COUNT_PEAKS, request.top_k, 0);
    tighten(COUNT_TOKENS, request.top_k, 0);
  }
  if (request.top_p < 1) {
    float mass = 0;
    FOR_EACH_CANDIDATE(mass += exp(-distance))
    tighten(WEIGH_TOKENS, max(uint(request.top_p * WHOLE_MASS), 1), WHOLE_MASS / workgroup_sum(mass));
  }
  cutoff = min(cutoff, rank_of(min(request.min_p_distance, 63)));

  uint own_bid = 0;
  uint own_token = NOBODY;
  FOR_EACH_CANDIDATE(uint bid = ordered(gumbel_noise(request.noise_key, token) - distance);
                     if (bid > own_bid) { own_bid = bid; own_token = token; })
  atomicMax(best_bid, own_bid);
  barrier();
  if (own_bid == best_bid) atomicMin(winner, own_token);
}

void main() {
  if (workgroup.x >= step.output_count) return;
  uint own_best = 0;
  [[unroll]] for (uint first = 0; first < SLICES; first += THREADS) {
    own_best = max(own_best, ordered(peak_of(min(first + thread, SLICES - 1))));
  }
  request = output_at(workgroup.x);
  if (thread == 0) {
    best_score = best_bid = 0;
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
