#include "engine/sampling.hpp"

#include <limits>
#include <string_view>

#include "base/error.hpp"
#include "base/system.hpp"

namespace scoria {
namespace {

// For a model that states nothing. One that states anything was tuned with the other settings off.
constexpr SamplingDefaults kFallback{.temperature = 0.7F, .top_k = 40, .top_p = 0.95F};
constexpr int kDefaultPenaltyLength = 64;

// Below this, scores could overflow; and the likeliest token wins anyway.
constexpr float kGreedyTemperature = 1e-5F;

template <typename Number>
void check_range(std::string_view name, std::optional<Number> value, Number least, Number most) {
  const bool in_range = !value || (*value >= least && *value <= most);  // false for NaN
  if (!in_range) fail(ErrorKind::invalid_argument, "{} must be from {} to {}, not {}.", name, least, most, *value);
}

template <typename Number>
Number first_of(std::optional<Number> asked, std::optional<Number> stated, Number neutral) {
  return asked.value_or(stated.value_or(neutral));
}

}  // namespace

void check_sampling(const SamplingOptions& options) {
  check_range("The temperature", options.temperature, 0.0F, kMaxTemperature);
  check_range("top-k", options.top_k, 0, std::numeric_limits<int>::max());
  check_range("top-p", options.top_p, 0.0F, 1.0F);
  check_range("min-p", options.min_p, 0.0F, 1.0F);
  check_range("The repeat penalty", options.repeat_penalty, 1 / kMaxRepeatPenalty, kMaxRepeatPenalty);
  check_range("The penalty length", options.penalty_length, 0, kMaxPenaltyLength);
}

Sampling resolve_sampling(const SamplingOptions& options, const SamplingDefaults& model) {
  const bool states_any = model.temperature || model.top_k || model.top_p || model.min_p;
  const SamplingDefaults& stated = states_any ? model : kFallback;
  int stated_length = model.penalty_length.value_or(kDefaultPenaltyLength);
  if (stated_length < 0 || stated_length > kMaxPenaltyLength) stated_length = kMaxPenaltyLength;

  SamplerSettings settings{.temperature = first_of(options.temperature, stated.temperature, 1.0F),
                           .top_k = first_of(options.top_k, stated.top_k, 0),
                           .top_p = first_of(options.top_p, stated.top_p, 1.0F),
                           .min_p = first_of(options.min_p, stated.min_p, 0.0F),
                           .repeat_penalty = first_of(options.repeat_penalty, model.repeat_penalty, 1.0F),
                           .seed = options.seed ? *options.seed : random_seed()};
  // A filter that was asked for would do nothing under a greedy default.
  const bool filters = options.top_k || options.top_p || options.min_p;
  if (filters && !options.temperature && settings.temperature == 0) settings.temperature = 1;
  const int penalty_length = options.penalty_length.value_or(stated_length);
  check_sampling(
      {settings.temperature, settings.top_k, settings.top_p, settings.min_p, settings.repeat_penalty, penalty_length});
  if (settings.temperature < kGreedyTemperature || settings.top_p == 0) settings.temperature = 0;
  return {.settings = settings, .penalty_length = penalty_length};
}

}  // namespace scoria
