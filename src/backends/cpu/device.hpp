#pragma once

#include <array>
#include <map>
#include <vector>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/multiplier.hpp"
#include "backends/cpu/resident.hpp"
#include "base/system.hpp"

namespace scoria::cpu {

// What all programs of a back end share.
struct Device {
  Device(const Options& options, const Kernels& kernels)
      : team(options.threads > 0 ? options.threads : available_cores(), kernels),
        cache_shape(options.cache),
        precision(options.precision),
        resident(options.resident_bytes.value_or(memory_for_models())),
        drawn(static_cast<std::size_t>(options.cache.sequences)),
        constant_time(options.constant_time) {}

  CacheType cache_type() const { return cache_type_for(precision, cache_shape); }
  std::vector<TokenId>& tokens_of(Ticket ticket) { return sampled[ticket % kMaxQueuedSteps]; }
  TokenId& drawn_for(std::int32_t sequence, std::int32_t position) {
    return drawn[sequence][position % kMaxQueuedSteps];
  }

  Team team;
  CacheShape cache_shape;
  Precision precision;
  Resident resident;
  std::map<int, Buffer> caches;  // by Value::cache_index
  std::map<int, Buffer> states;  // by the `state` of an op
  Buffer arena;                  // the values of the program that ran last, and the working memory of its ops
  Multiplier multiplier;

  Ticket latest = 0;
  std::array<std::vector<TokenId>, kMaxQueuedSteps> sampled;  // by step
  std::vector<std::array<TokenId, kMaxQueuedSteps>> drawn;    // by sequence and position, for kPendingToken
  bool constant_time;
};

}  // namespace scoria::cpu
