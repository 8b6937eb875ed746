#include "engine/host_sampler.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cpu/constant_time_sampler.hpp"
#include "backends/cpu/sampler.hpp"
#include "base/error.hpp"
#include "models/model.hpp"

namespace scoria {
namespace {

bool allows(std::span<const std::uint32_t> mask, std::size_t id) {
  return id / 32 < mask.size() && (mask[id / 32] >> (id % 32) & 1U) != 0;
}

void apply_mask(std::span<const std::uint32_t> mask, const KeptTokens& kept, std::span<float> logits) {
  for (TokenId row = 0; row < std::ssize(logits); ++row) {
    logits[row] = allows(mask, kept.id_of(row)) ? logits[row] : kForbiddenLogit;
  }
}

}  // namespace

HostSampler::HostSampler(Sampling sampling, Steering steering, MaskSource masks, bool constant_time)
    : sampling_(sampling), steering_(std::move(steering)), masks_(std::move(masks)), constant_time_(constant_time) {
  if (constant_time && steering_.reshape) {
    fail(ErrorKind::invalid_argument,
         "A list of samplers sorts the logits, which --constant-time rules out. Leave `samplers` out of the request.");
  }
}

void HostSampler::check(const KeptTokens& kept) const {
  for (const auto& [token, bias] : steering_.logit_bias) {
    if (bias > 0 && kept.has_dropped(token)) {
      fail(ErrorKind::invalid_argument, "The logit bias favours token {}, which --prune has dropped. Leave it out.",
           token);
    }
  }
}

std::optional<TokenId> HostSampler::previous_id() const {
  return previous_ ? std::optional(kept_.id_of(*previous_)) : std::nullopt;
}

void HostSampler::reshape(std::span<float> logits) const {
  if (!kept_.is_pruned()) return steering_.reshape(logits);
  std::vector<float> by_id(static_cast<std::size_t>(kept_.vocabulary()), kForbiddenLogit);
  for (TokenId row = 0; row < std::ssize(logits); ++row) by_id[kept_.id_of(row)] = logits[row];
  steering_.reshape(by_id);
  for (TokenId row = 0; row < std::ssize(logits); ++row) logits[row] = by_id[kept_.id_of(row)];
}

void HostSampler::prepare() {
  try {
    if (masks_) mask_ = masks_(previous_id());
  } catch (...) {
    failure_ = std::current_exception();  // it concerns no other request of the step
  }
}

TokenId HostSampler::draw(std::span<const float> logits, std::span<const TokenId> before) {
  if (failure_) return kNonFiniteLogits;
  thread_local std::vector<float> steered;
  steered.assign(logits.begin(), logits.end());
  for (const auto& [token, bias] : steering_.logit_bias) {
    if (const std::optional<TokenId> row = kept_.row_of(token)) steered[*row] += bias;
  }
  if (steering_.presence_penalty != 0 || steering_.frequency_penalty != 0) {
    counts_.resize(logits.size());
    cpu::penalize_counted(steered, counts_, steering_.presence_penalty, steering_.frequency_penalty);
  }
  if (masks_) apply_mask(mask_, kept_, steered);
  if (steering_.reshape) reshape(steered);
  if (const std::optional<TokenId> token = steering_.dictate ? steering_.dictate(previous_id()) : std::nullopt) {
    const std::optional<TokenId> row = kept_.row_of(*token);
    if (row && *row < std::ssize(steered) && (!masks_ || allows(mask_, *token))) steered[*row] = -kForbiddenLogit;
  }

  const auto draw_token = constant_time_ ? cpu::draw_token_in_constant_time : cpu::draw_token;
  previous_ = draw_token(steered, sampling_.settings, sampling_.penalized(before), static_cast<int>(before.size()));
  cpu::count_token(counts_, *previous_);
  return *previous_;
}

// A device suppresses the model's tokens by itself.
bool HostSampler::only_scores() const {
  const auto suppresses = [](const auto& entry) { return entry.second == kSuppressingBias; };
  return !masks_ && !steering_.dictate && !steering_.reshape && steering_.presence_penalty == 0 &&
         steering_.frequency_penalty == 0 && std::ranges::all_of(steering_.logit_bias, suppresses);
}

std::optional<TokenScore> HostSampler::score(std::span<const float> logits, TokenId token) const {
  if (!steering_.top_logprobs || token == kNonFiniteLogits) return std::nullopt;
  const float largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  const double log_sum = largest + std::log(sum);
  const auto logprob = [&](TokenId id) { return Logprob{id, static_cast<float>(logits[id] - log_sum)}; };

  const auto count = static_cast<std::size_t>(*steering_.top_logprobs);
  const auto likelier = [&](TokenId id, const Logprob& other) { return logits[id] > logits[other.token]; };
  TokenScore score{.chosen = logprob(token)};
  for (TokenId id = 0; id < std::ssize(logits) && count > 0; ++id) {
    if (score.top.size() == count && !likelier(id, score.top.back())) continue;
    score.top.insert(std::upper_bound(score.top.begin(), score.top.end(), id, likelier), logprob(id));
    if (score.top.size() > count) score.top.pop_back();
  }
  score.chosen.token = kept_.id_of(token);
  for (Logprob& other : score.top) other.token = kept_.id_of(other.token);
  return score;
}

}  // namespace scoria
