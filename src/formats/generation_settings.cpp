#include "formats/generation_settings.hpp"

#include <limits>
#include <set>
#include <utility>

#include "formats/checked_numbers.hpp"
#include "formats/folder_layout.hpp"
#include "formats/limits.hpp"
#include "formats/model_files.hpp"

namespace scoria {
namespace {

constexpr int kMaxInt = std::numeric_limits<int>::max();

struct SamplingKeys {
  std::string_view temperature, top_k, top_p, min_p, repeat_penalty;
};

template <typename Fields>
SamplingDefaults read_sampling(const Fields& fields, const SamplingKeys& keys) {
  SamplingDefaults sampling{
      .temperature = number_in(fields, keys.temperature, 0, kMaxMultiplier),
      .top_k = integer_in(fields, keys.top_k, -1, kMaxInt),
      .top_p = number_in(fields, keys.top_p, 0, 1),
      .min_p = number_in(fields, keys.min_p, 0, 1),
      .repeat_penalty = number_in(fields, keys.repeat_penalty, kMinMultiplier, kMaxMultiplier),
  };
  if (sampling.top_k == -1) sampling.top_k = 0;  // vLLM's way to say "off"
  return sampling;
}

SamplingDefaults gguf_sampling(const GgufMetadata& metadata) {
  SamplingDefaults sampling =
      read_sampling(metadata, {"general.sampling.temp", "general.sampling.top_k", "general.sampling.top_p",
                               "general.sampling.min_p", "general.sampling.penalty_repeat"});
  sampling.penalty_length = integer_in(metadata, "general.sampling.penalty_last_n", -1, kMaxInt);
  return sampling;
}

// transformers is greedy unless told to sample, and then has defaults of its own for what the file leaves out.
SamplingDefaults transformers_sampling(const JsonFields& config) {
  SamplingDefaults sampling = read_sampling(config, {"temperature", "top_k", "top_p", "min_p", "repetition_penalty"});
  if (sampling.repeat_penalty) sampling.penalty_length = -1;
  if (!config.boolean("do_sample").value_or(false)) {
    sampling.temperature = 0.0F;
    return sampling;
  }
  sampling.temperature = sampling.temperature.value_or(1.0F);
  sampling.top_k = sampling.top_k.value_or(50);
  sampling.top_p = sampling.top_p.value_or(1.0F);
  sampling.min_p = sampling.min_p.value_or(0.0F);
  return sampling;
}

// Leaves out what cannot be an id, such as the -1 that means "none".
std::vector<TokenId> sorted_ids(const std::vector<std::int64_t>& listed) {
  std::set<TokenId> ids;
  for (const std::int64_t id : listed) {
    if (id >= 0 && std::in_range<TokenId>(id)) ids.insert(static_cast<TokenId>(id));
  }
  return {ids.begin(), ids.end()};
}

}  // namespace

GenerationSettings read_generation_settings(const ModelFiles& files) {
  GenerationSettings settings;
  std::vector<std::int64_t> eos_ids;
  const auto add_eos_ids = [&](const JsonFields& config) {
    for (const std::int64_t id : config.integers("eos_token_id")) eos_ids.push_back(id);
  };

  if (const GgufMetadata* metadata = files.gguf()) {
    if (const auto ids = metadata->integers("tokenizer.ggml.suppress_tokens"))
      settings.suppressed_ids = sorted_ids(*ids);
    settings.sampling = gguf_sampling(*metadata);
  }
  if (const auto config = files.read_json(kConfigFile)) {
    add_eos_ids(*config);
    if (const auto text_config = config->object("text_config")) add_eos_ids(*text_config);
  }
  if (const auto config = files.read_json(kGenerationConfigFile)) {
    add_eos_ids(*config);
    settings.suppressed_ids = sorted_ids(config->integers("suppress_tokens"));
    settings.sampling = transformers_sampling(*config);
  }
  settings.eos_ids = sorted_ids(eos_ids);
  return settings;
}

}  // namespace scoria
