#include "engine/buckets.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"

namespace scoria {
namespace {

constexpr std::array kTokenBuckets{1, 2, 4, kFewTokens, 16, 32, 64, 128, 256, 512, 1024, kMaxStepTokens};
constexpr std::array kOutputBuckets{0, 1, 8, 32, kMaxStepOutputs};

// One more step reads all weights once more, and small steps use the device less well. This is its price in tokens.
constexpr int kStepCost = 256;

int round_up_to(std::span<const int> buckets, int count, const char* what) {
  const auto bucket = std::ranges::lower_bound(buckets, count);
  if (bucket == buckets.end()) {
    fail(ErrorKind::invalid_argument, "A step takes at most {} {}, not {}.", buckets.back(), what, count);
  }
  return *bucket;
}

int token_bucket(int tokens) {
  return round_up_to(kTokenBuckets, tokens, "tokens");
}

bool is_one_token(const Span& span) {
  return span.tokens.size() == 1;
}

bool is_shallow(const Span& span) {
  return span.end() <= kShortDepth;
}

}  // namespace

StepShape bucket_for(const Step& step, int context) {
  const int tokens = token_bucket(step.token_count());
  const int outputs = round_up_to(kOutputBuckets, static_cast<int>(step.outputs.size()), "outputs");
  const bool decoding = tokens > kFewTokens && (step.generated || std::ranges::all_of(step.spans, is_one_token));
  const bool shallow = (tokens <= kFewTokens || decoding) && std::ranges::all_of(step.spans, is_shallow);
  return {.tokens = tokens,
          .outputs = std::min(outputs, tokens),
          .depth = shallow ? std::min(kShortDepth, context) : context,
          .decoding = decoding};
}

// The kernels for a prompt are the same at any size, so smaller buckets would only be more programs.
StepShape bucket_by_role(const Step& step, int context) {
  StepShape shape = bucket_for(step, context);
  if (!step.generated)
    return {.tokens = std::max(shape.tokens, kPageTokens), .outputs = shape.outputs, .depth = context};
  shape.decoding = true;
  return shape;
}

int tokens_for_step(int tokens) {
  const int half = token_bucket(tokens) / 2;  // the bucket below
  return half - token_bucket(tokens - half) >= kStepCost ? half : tokens;
}

}  // namespace scoria
