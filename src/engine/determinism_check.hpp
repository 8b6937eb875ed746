// Checks the promise of EngineOptions::deterministic, for one model on one device: a request gets the same logits, bit
// for bit, in every circumstance that an engine can put it in.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/devices.hpp"
#include "models/checkpoint.hpp"

namespace scoria {

// One request in one circumstance, held against the same request alone in an empty cache.
struct Repetition {
  std::string name;   // reads like "cached/greedy"
  std::string fault;  // empty if nothing differs
  int cached_tokens = 0;
};

// Runs the circumstances whose name contains `filter`, and returns their number. One loads the model again on `twin`,
// which is the same device with another number of threads.
int check_determinism(const Checkpoint& checkpoint, const Device& device, const Device& twin, std::string_view filter,
                      const std::function<void(const Repetition&)>& report);

}  // namespace scoria
