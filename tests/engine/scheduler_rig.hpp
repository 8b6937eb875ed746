#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <numeric>

#include "engine/prefix_device.hpp"
#include "engine/scheduler.hpp"

namespace scoria::test {

using Tokens = std::vector<TokenId>;

inline Tokens operator+(Tokens first, const Tokens& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The reply of a PrefixDevice, with no cache and no scheduler.
inline Tokens plain_reply(const Request& request, const CacheLayout& layout) {
  const auto as_prompt = [&](const Tokens& tokens) {
    Prefix prefix;
    for (const TokenId token : tokens) {
      prefix =
          prefix.then(token, layout.by_role ? prompt_arithmetic(prefix.length, 0, static_cast<int>(tokens.size())) : 0);
    }
    return prefix;
  };
  Prefix prefix = as_prompt(request.prompt);
  Tokens reply;
  while (std::ssize(reply) < request.max_tokens && prefix.length < layout.context) {
    if (prefix.length == layout.long_rope_after + 1) prefix = as_prompt(request.prompt + reply);
    if (prefix.length > layout.long_rope_after) prefix.rope_shift = layout.long_rope_after;
    reply.push_back(prefix.next_token());
    prefix = prefix.then(reply.back(), layout.by_role ? reply_arithmetic(prefix.length + 1) : 0);
    if (std::ranges::count(request.stop_tokens, reply.back()) > 0) break;
  }
  return reply;
}

inline Tokens counting(int count, TokenId first = 0) {
  Tokens tokens(count);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

struct Outcome {
  Tokens tokens;
  std::optional<Ending> ending;
  int cached = 0;
};

// Plays the device's part.
class Rig {
 public:
  Rig(const CacheLayout& layout, const CacheShape& cache, int depth)
      : device(layout.needs, cache), scheduler(layout, cache), depth_(depth) {
    device.by_role = layout.by_role;
  }
  explicit Rig(const CacheLayout& layout, int depth = kMaxQueuedSteps) : Rig(layout, layout.shape(1), depth) {}

  void advance() {
    while (scheduler.steps_in_flight() < depth_) {
      const Step* step = scheduler.plan_step();
      if (step == nullptr) break;
      if (on_step) on_step(*step);
      queue_.push_back(device.run(*step));
    }
    if (queue_.empty()) {
      if (!scheduler.idle()) throw std::logic_error("the scheduler has work, but plans no step");
      return;
    }
    for (const Update& update : scheduler.complete_step(queue_.front())) {
      Outcome& outcome = outcomes[update.request];
      EXPECT_FALSE(outcome.ending) << "an update after the end";
      outcome.tokens.push_back(update.token);
      outcome.ending = update.ending;
      outcome.cached = update.cached_tokens;
    }
    queue_.pop_front();
  }

  void drain() {
    while (!scheduler.idle()) advance();
  }

  Outcome run(const Request& request) {
    const RequestId id = scheduler.add(request);
    drain();
    return outcomes[id];
  }

  std::function<void(const Step&)> on_step;
  PrefixDevice device;
  Scheduler scheduler;
  std::map<RequestId, Outcome> outcomes;

 private:
  int depth_;
  std::deque<Tokens> queue_;
};

// Runs a request, checks its reply, and returns how much of its prompt was cached.
inline int cached(Rig& rig, const Request& request) {
  const Outcome outcome = rig.run(request);
  EXPECT_EQ(outcome.tokens, plain_reply(request, rig.scheduler.layout()));
  return outcome.cached;
}

}  // namespace scoria::test
