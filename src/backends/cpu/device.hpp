#pragma once

#include <array>
#include <map>
#include <vector>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/experts.hpp"
#include "backends/cpu/scratch.hpp"
#include "base/thread_pool.hpp"

namespace scoria::cpu {

// What all programs of a back end share.
struct Device {
  explicit Device(const Options& options)
      : cache_shape(options.cache),
        pool(options.threads),
        drawn(static_cast<std::size_t>(options.cache.sequences)),
        constant_time(options.constant_time) {}

  std::int64_t cache_rows(Pool of) const { return std::int64_t{cache_shape.pages[of]} * kPageTokens; }
  std::vector<TokenId>& tokens_of(Ticket ticket) { return sampled[ticket % kMaxQueuedSteps]; }
  TokenId& drawn_for(std::int32_t sequence, std::int32_t position) {
    return drawn[sequence][position % kMaxQueuedSteps];
  }

  CacheShape cache_shape;
  ThreadPool pool;
  std::map<int, Buffer> caches;  // by Value::cache_index
  std::map<int, Buffer> states;  // by the `state` of an op
  Buffer arena;                  // the values of the program that ran last
  Scratch normed;                // a product's operand after its norm
  Scratch staged;                // a projection on its way to a cache, or the `up` of a gated one
  ExpertMixer mixer;

  Ticket latest = 0;
  std::array<std::vector<TokenId>, kMaxQueuedSteps> sampled;  // by step
  std::vector<std::array<TokenId, kMaxQueuedSteps>> drawn;    // by sequence and position, for kPendingToken
  bool constant_time;
};

}  // namespace scoria::cpu
