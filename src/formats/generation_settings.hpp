// How a model's publisher wants it sampled and stopped.
#pragma once

#include <optional>
#include <vector>

#include "base/token.hpp"

namespace scoria {

class ModelFiles;

// Each is empty where the model says nothing.
struct SamplingDefaults {
  std::optional<float> temperature;  // 0 is greedy
  std::optional<int> top_k;          // 0 is off
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repeat_penalty;
  std::optional<int> penalty_length;  // in tokens; -1 is the whole context
};

struct GenerationSettings {
  // Sorted: all ids of config.json and generation_config.json, or GGUF's eos, eot and eom. The tokenizer may know more.
  // They are not checked against the size of the vocabulary.
  std::vector<TokenId> eos_ids;
  SamplingDefaults sampling;
};

GenerationSettings read_generation_settings(const ModelFiles& files);

}  // namespace scoria
