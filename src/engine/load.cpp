#include "engine/load.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"

namespace scoria {
namespace {

int choose_step_tokens(std::optional<int> requested, const Device& device) {
  if (!requested) return device.is_gpu ? kGpuStepTokens : kCpuStepTokens;
  if (*requested < 1 || *requested > kMaxStepTokens) {
    fail(ErrorKind::invalid_argument, "A chunk must be from 1 to {} tokens, not {}.", kMaxStepTokens, *requested);
  }
  return *requested;
}

CacheShape cache_for(const CacheLayout& layout, std::span<const Batch> batches) {
  CacheShape cache = layout.shape(1);
  for (const Batch& batch : batches) {
    const CacheShape needed = layout.shape(batch.sequences, batch.positions);
    for (const Pool pool : kPools) cache.pages[pool] = std::max(cache.pages[pool], needed.pages[pool]);
    cache.sequences = std::max(cache.sequences, needed.sequences);
    cache.states = std::max(cache.states, needed.states);
  }
  return cache;
}

}  // namespace

CacheLayout cache_layout_of(const Model& model) {
  return {.needs = model.cache_needs(), .context = model.context(), .long_rope_after = model.long_rope_after()};
}

Generator load_generator(Checkpoint checkpoint, const Device& device, std::optional<int> context, Logits logits,
                         const LoadOptions& options) {
  const int positions = choose_context(context, checkpoint.config());
  Model model(std::move(checkpoint), positions);
  CacheLayout layout = cache_layout_of(model);
  layout.step_tokens = choose_step_tokens(options.step_tokens, device);
  const CacheShape cache = cache_for(layout, options.batches);
  std::vector<Segment> segments;
  segments.push_back({.backend = device.open(cache), .first_layer = 0, .end_layer = model.config().layers});
  return {Runner(std::move(model), std::move(segments), logits), layout, cache};
}

}  // namespace scoria
