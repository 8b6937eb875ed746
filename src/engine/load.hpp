#pragma once

#include <optional>
#include <string>

#include "engine/devices.hpp"
#include "engine/embedder.hpp"
#include "engine/generator.hpp"
#include "engine/step_sizes.hpp"

namespace scoria {

// Plans how a model fits device.confirmed(), says what it had to give up, and loads it. The cache has room for one
// sequence that fills the context.
Generator load_generator(const Checkpoint& checkpoint, const Device& device, std::optional<int> context,
                         Logits logits = Logits::sampled_only, const LoadOptions& options = {});

// The same, with the sizes that the plan chose.
struct SizedGenerator {
  Generator generator;
  Sizes sizes;
};
SizedGenerator load_sized_generator(const Checkpoint& checkpoint, const Device& device, const Purpose& purpose);

// As load_generator(), with room for options.sequences short inputs in a step. The checkpoint must have a pooling.
Embedder load_embedder(const Checkpoint& checkpoint, const Device& device, std::optional<int> context,
                       const LoadOptions& options);
// What that plans for.
Purpose embedding_purpose(const Checkpoint& checkpoint, const Device& device, std::optional<int> context,
                          LoadOptions options);

// As select_device(), but an automatic choice passes over the devices that cannot run the model.
Device select_device_for(const Checkpoint& checkpoint, EngineOptions options);

// Throws an error that says what to do with a model that only embeds.
[[noreturn]] void refuse_generation();

// For people: which device runs a model that has been loaded, and why.
std::string describe_device(const Runner& runner, const Device& device);

}  // namespace scoria
