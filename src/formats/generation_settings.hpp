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
  // The lists are sorted, and not checked against the size of the vocabulary.
  std::vector<TokenId> eos_ids;  // of config.json and generation_config.json; the tokenizer knows those of a GGUF file
  std::vector<TokenId> suppressed_ids;  // never to be drawn
  SamplingDefaults sampling;
};

GenerationSettings read_generation_settings(const ModelFiles& files);

}  // namespace scoria
