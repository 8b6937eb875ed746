#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/devices.hpp"
#include "engine/embedder.hpp"
#include "engine/generator.hpp"

namespace scoria {

CacheLayout cache_layout_of(const Model& model);

// Sequences that run together.
struct Batch {
  int sequences = 1;
  int positions = 0;  // of each, up to the context
};

struct LoadOptions {
  std::optional<int> step_tokens;          // by default, what suits the kind of device
  std::vector<Batch> batches;              // the cache has room for any one of these too
  int sequences = 1;                       // the cache has at least this many slots
  int contexts = 1;                        // and pages for this many whole contexts, which they share
  std::vector<TokenId> suppressed_tokens;  // never drawn
};

// Puts a whole model on device.confirmed(), with a cache for one sequence that fills the context.
Generator load_generator(Checkpoint checkpoint, const Device& device, std::optional<int> context,
                         Logits logits = Logits::sampled_only, const LoadOptions& options = {});

// Likewise, with room for up to `sequences` short inputs in a step. The checkpoint must have a pooling.
Embedder load_embedder(Checkpoint checkpoint, const Device& device, std::optional<int> context, int sequences);

// As select_device(), but an automatic choice passes over the devices that cannot run the model.
Device select_device_for(const Checkpoint& checkpoint, EngineOptions options);

// Throws an error that says what to do with a model that only embeds.
[[noreturn]] void refuse_generation();

// For people: which device runs a model that has been loaded, and why.
std::string describe_device(const Runner& runner, const Device& device);

}  // namespace scoria
