#include "engine/load.hpp"

#include <utility>

#include "engine/context.hpp"

namespace scoria {

CacheLayout cache_layout_of(const Model& model) {
  return {.needs = model.cache_needs(), .context = model.context(), .long_rope_after = model.long_rope_after()};
}

Generator load_generator(Checkpoint checkpoint, const Device& device, std::optional<int> context, Logits logits) {
  const int positions = choose_context(context, checkpoint.config());
  Model model(std::move(checkpoint), positions);
  const CacheLayout layout = cache_layout_of(model);
  const CacheShape cache = layout.shape(1);
  std::vector<Segment> segments;
  segments.push_back({.backend = device.open(cache), .first_layer = 0, .end_layer = model.config().layers});
  return {Runner(std::move(model), std::move(segments), logits), layout, cache};
}

}  // namespace scoria
