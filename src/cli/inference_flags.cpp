#include "cli/inference_flags.hpp"

#include <fmt/format.h>

#include "base/text_file.hpp"
#include "cli/file_argument.hpp"
#include "cli/list_argument.hpp"
#include "cli/model_argument.hpp"
#include "cli/size_argument.hpp"

namespace scoria::cli {

Parameter EngineFlags::deterministic_batch_parameter() {
  return {"--deterministic-batch", &deterministic_batch,
          "--deterministic, with the GPU kernels that suit 1 (the default), 16, 32 or 64 replies at once"};
}

Parameters EngineFlags::parameters(const std::string& context_help) {
  return device.parameters() +
         Parameters{
             {"--precision", &precision, "fast may use int8 and f16; exact is f32 throughout", {"fast", "exact"}},
             {.name = "--context", .target = &context, .help = context_help, .minimum = 2},
             {"--memory", &memory,
              "The most that the model may take of each device, such as 8G (default: what is free)"},
             {"--kv", &cache_type, "The type of cached keys and values (default: f16, or q8 to fit)", {"f16", "q8"}},
             {"--quant", &quant,
              "For 16-bit weights: auto (as needed to fit), none, a type such as q4_k_m, or a recipe file"},
             {"--prune", &prune, "Keep only this many tokens of the vocabulary, to save memory and time"},
             {"--prune-sample", &prune_sample_file, "With --prune: a text file whose tokens are kept first"},
             {"--deterministic", &deterministic, "The same logits whatever else runs or is cached; needed for replay"},
             deterministic_batch_parameter(),
             {"--constant-time", &constant_time, "Choose each token in a time that does not depend on the logits"},
         };
}

std::string read_prune_sample(const std::string& file) {
  return as_typed(read_file_argument(file));
}

void EngineFlags::read_files() {
  if (prune_sample_file) prune_sample = read_prune_sample(*prune_sample_file);
  prune_sample_file.reset();
}

EngineOptions EngineFlags::options() const {
  EngineOptions chosen{.tier = device.tier, .context = context, .threads = device.threads};
  if (device.devices) {
    const std::vector<int> numbers = parse_list("--device", *device.devices, 0);
    chosen.device = numbers.front();
    chosen.further_devices.assign(numbers.begin() + 1, numbers.end());
  }
  if (device.backend == "cpu") chosen.backend = EngineOptions::Backend::cpu;
  if (device.backend == "vulkan") chosen.backend = EngineOptions::Backend::vulkan;
  if (precision == "exact") chosen.precision = EngineOptions::Precision::exact;
  if (memory) chosen.memory = parse_size("--memory", *memory);
  if (cache_type) chosen.cache_type = cache_type == "q8" ? EngineOptions::CacheType::q8 : EngineOptions::CacheType::f16;
  chosen.quant = quant;
  chosen.deterministic = deterministic || deterministic_batch;
  chosen.deterministic_batch = deterministic_batch.value_or(1);
  chosen.constant_time = constant_time;
  chosen.prune = prune;
  chosen.prune_sample = prune_sample_file ? read_prune_sample(*prune_sample_file) : prune_sample;
  return chosen;
}

Parameters SpeculationFlags::parameters(std::string_view usual) {
  return {{"--speculate",
           &source,
           fmt::format("Guess tokens ahead, from the context or with the model's own head (default: {})", usual),
           {"none", "ngram", "mtp"}},
          {"--draft", &draft, "Guess them with this smaller MODEL, which has the same tokenizer"}};
}

void SpeculationFlags::apply_to(EngineOptions& options) const {
  using enum EngineOptions::Speculation;
  if (source) options.speculate = source == "ngram" ? ngram : source == "mtp" ? mtp : none;
  if (draft) options.draft = ModelArgument{*draft}.locate().string();
}

Parameters TrustFlags::parameters() {
  return {{"--require-signed", &require_signed, "Refuse a model that no trusted publisher has signed"},
          {"--no-audit", &no_audit, "Write no records to the audit log, and so give no receipts"}};
}

void TrustFlags::apply_to(EngineOptions& options) const {
  options.require_signed = require_signed;
  options.audit = !no_audit;
}

Parameters sampling_parameters(SamplingOptions& sampling) {
  return {
      {"--temperature", &sampling.temperature, "Higher is more varied; 0 always takes the likeliest token"},
      {"--top-k", &sampling.top_k, "Draw from the N likeliest tokens; 0 is off"},
      {"--top-p", &sampling.top_p, "Draw from the likeliest tokens that together reach this probability; 1 is off"},
      {"--min-p", &sampling.min_p, "Drop tokens below this share of the top probability; 0 is off"},
      {"--repeat-penalty", &sampling.repeat_penalty, "Above 1 discourages recent tokens; 1 is off"},
      {"--penalty-length", &sampling.penalty_length, "How many of the latest tokens count as recent"},
      {"--seed", &sampling.seed, "Makes the draws repeatable"},
  };
}

}  // namespace scoria::cli
