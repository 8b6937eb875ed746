// Sampling on the host, for requests that need more than a device's sampler offers.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "base/kept_tokens.hpp"
#include "engine/request.hpp"

namespace scoria {

// Below any bias, and still finite under the strongest repetition penalty.
inline constexpr float kForbiddenLogit = -1e30F;

// From the model's own distribution, before any bias, penalty, mask or temperature.
struct Logprob {
  TokenId token = 0;
  float value = 0;
};

struct TokenScore {
  Logprob chosen;
  std::vector<Logprob> top;  // the likeliest first
  bool is_of_prompt = false;
};

struct Steering {
  std::vector<std::pair<TokenId, float>> logit_bias;  // ids within the vocabulary
  float presence_penalty = 0;                         // subtracted if the reply holds the token
  float frequency_penalty = 0;                        // subtracted for each time that it does
  std::optional<int> top_logprobs;                    // asks for a TokenScore of every token, with so many alternatives

  // These two are called once for each draw. The first may name the token that is to follow `previous`, which stands
  // unless a mask forbids it. The second changes the logits, after all the above.
  std::function<std::optional<TokenId>(std::optional<TokenId> previous)> dictate;
  std::function<void(std::span<float> logits)> reshape;

  bool is_neutral() const {
    return logit_bias.empty() && presence_penalty == 0 && frequency_penalty == 0 && !top_logprobs && !dictate &&
           !reshape;
  }
};

// The tokens that may follow `previous`, which is empty at first: bit (id % 32) of word (id / 32).
using MaskSource = std::function<std::span<const std::uint32_t>(std::optional<TokenId> previous)>;

// One request's. It draws with the same noise as a device, so asking for logprobs does not change a seeded reply.
class HostSampler {
 public:
  // `masks` may be empty. With `constant_time`, draw() is as secret as the CPU back end's, but for the work of `masks`
  // and `dictate`; a `reshape` is refused.
  HostSampler(Sampling sampling, Steering steering, MaskSource masks, bool constant_time = false);

  // Throws if the steering favours a token that has been pruned.
  void check(const KeptTokens& kept) const;
  // From now on, draw() and score() take a pruned model's logits and rows. Steering, masks and scores still have ids.
  void take_rows_of(KeptTokens kept) { kept_ = std::move(kept); }

  // Builds the mask for the next draw, which needs no logits: the device can work meanwhile.
  void prepare();

  // The token that follows `before`, or kNonFiniteLogits, which also stands for a failure().
  TokenId draw(std::span<const float> logits, std::span<const TokenId> before);
  const std::exception_ptr& failure() const { return failure_; }

  // Whether a device's sampler could draw in its place.
  bool only_scores() const;

  // Nothing unless logprobs were asked for. Any number of threads may call it.
  std::optional<TokenScore> score(std::span<const float> logits, TokenId token) const;

  // Those that nobody has taken yet, in the order of their tokens.
  std::vector<TokenScore> scores;

 private:
  std::optional<TokenId> previous_id() const;
  void reshape(std::span<float> logits) const;

  Sampling sampling_;
  Steering steering_;
  MaskSource masks_;
  bool constant_time_;
  KeptTokens kept_;
  std::span<const std::uint32_t> mask_;
  std::optional<TokenId> previous_;
  std::vector<std::int32_t> counts_;  // of each token in the reply; empty unless a penalty needs them
  std::exception_ptr failure_;
};

}  // namespace scoria
