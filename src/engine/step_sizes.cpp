#include "engine/step_sizes.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace scoria {

CacheLayout cache_layout_of(const Model& model) {
  return {.needs = model.cache_needs(), .context = model.context(), .long_rope_after = model.long_rope_after()};
}

int choose_step_tokens(std::optional<int> requested, bool is_gpu) {
  if (!requested) return is_gpu ? kGpuStepTokens : kCpuStepTokens;
  if (*requested < 1 || *requested > kMaxStepTokens) {
    fail(ErrorKind::invalid_argument, "A chunk must be from 1 to {} tokens, not {}.", kMaxStepTokens, *requested);
  }
  return *requested;
}

CacheShape cache_for(const CacheLayout& layout, const Sizes& sizes, std::span<const Batch> batches) {
  CacheShape cache = layout.shape(sizes.sequences);
  cache.pages = layout.shape(sizes.contexts).pages;
  cache.int8 = sizes.int8_cache > 0;
  for (const Batch& batch : batches) {
    const CacheShape needed = layout.shape(batch.sequences, batch.positions);
    for (const Pool pool : kPools) cache.pages[pool] = std::max(cache.pages[pool], needed.pages[pool]);
    cache.sequences = std::max(cache.sequences, needed.sequences);
    cache.states = std::max(cache.states, needed.states);
  }
  return cache;
}

std::vector<StepShape> largest_shapes(const CacheLayout& layout, int sequences, Logits logits) {
  const std::vector<TokenId> tokens(
      static_cast<std::size_t>(std::min<std::int64_t>(layout.step_tokens, std::int64_t{layout.context} * sequences)));
  Step step{.spans = {{.first_position = layout.context, .tokens = tokens}}};
  const StepShape earlier = layout.bucket_of(step);
  const int replies = std::min(sequences, kMaxStepOutputs);
  step.outputs.resize(logits == Logits::readable ? kMaxStepOutputs : replies);
  std::vector shapes{layout.bucket_of(step), earlier};
  if (layout.by_role && logits != Logits::none) {
    const Span reply{.first_position = layout.context, .tokens = std::span(tokens).first(1)};
    step = {.spans = std::vector(replies, reply), .outputs = std::vector<Output>(replies), .generated = true};
    shapes.push_back(layout.bucket_of(step));
  }
  return shapes;
}

StepShape checking_shape(const CacheLayout& layout, int sequences) {
  const int rows = std::min({sequences * kMaxReplySpan, kMaxStepOutputs, layout.step_tokens});
  const std::vector<TokenId> tokens(static_cast<std::size_t>(rows));
  const Step step{.spans = {{.first_position = layout.context, .tokens = tokens}},
                  .outputs = std::vector<Output>(tokens.size()),
                  .generated = true};
  return layout.bucket_of(step);
}

}  // namespace scoria
