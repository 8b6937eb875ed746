#pragma once

#include <optional>

#include "engine/devices.hpp"
#include "engine/generator.hpp"

namespace scoria {

CacheLayout cache_layout_of(const Model& model);

// Puts a whole model on one device, with a cache for one sequence that fills the context.
Generator load_generator(Checkpoint checkpoint, const Device& device, std::optional<int> context,
                         Logits logits = Logits::sampled_only);

}  // namespace scoria
