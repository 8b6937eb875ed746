#include "engine/buckets.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"

namespace scoria {
namespace {

constexpr std::array kTokenBuckets{1, 2, 4, kFewTokens, 64, 128, kMaxStepTokens};
constexpr std::array kOutputBuckets{0, 1, 8, kMaxStepOutputs};

int round_up_to(std::span<const int> buckets, int count, const char* what) {
  const auto bucket = std::ranges::lower_bound(buckets, count);
  if (bucket == buckets.end()) {
    fail(ErrorKind::invalid_argument, "A step takes at most {} {}, not {}.", buckets.back(), what, count);
  }
  return *bucket;
}

}  // namespace

StepShape bucket_for(const Step& step, int context) {
  const int tokens = round_up_to(kTokenBuckets, step.token_count(), "tokens");
  const int outputs = round_up_to(kOutputBuckets, static_cast<int>(step.outputs.size()), "outputs");
  const bool shallow = tokens <= kFewTokens && std::ranges::all_of(step.spans, [](const Span& span) {
                         return span.first_position + std::ssize(span.tokens) <= kShortDepth;
                       });
  return {.tokens = tokens,
          .outputs = std::min(outputs, tokens),
          .depth = shallow ? std::min(kShortDepth, context) : context};
}

}  // namespace scoria
