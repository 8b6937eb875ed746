#include "engine/load.hpp"

#include <utility>

#include "engine/context.hpp"

namespace scoria {

Generator load_generator(Checkpoint checkpoint, const Device& device, std::optional<int> context, Logits logits) {
  const int positions = choose_context(context, checkpoint.config());
  Model model(std::move(checkpoint), positions);
  const CacheShape cache{.pages = page_quota(positions, model.config().window), .sequences = 1};
  std::vector<Segment> segments;
  segments.push_back({.backend = device.open(cache), .first_layer = 0, .end_layer = model.config().layers});
  return {Runner(std::move(model), std::move(segments), logits), cache};
}

}  // namespace scoria
