#pragma once

#include <optional>

#include "engine/devices.hpp"
#include "engine/generator.hpp"

namespace scoria {

// Puts a whole model on one device, with a cache for one sequence that fills the context.
Generator load_generator(Checkpoint checkpoint, const Device& device, std::optional<int> context,
                         Logits logits = Logits::sampled_only);

}  // namespace scoria
