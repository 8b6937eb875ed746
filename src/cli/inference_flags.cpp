#include "cli/inference_flags.hpp"

namespace scoria::cli {

Parameters EngineFlags::parameters(const std::string& context_help) {
  return device.parameters() +
         Parameters{
             {"--precision", &precision, "fast may use int8 and f16; exact is f32 throughout", {"fast", "exact"}},
             {.name = "--context", .target = &context, .help = context_help, .minimum = 2},
             {"--deterministic", &deterministic, "The same logits whatever else runs or is cached; needed for replay"},
             {"--constant-time", &constant_time, "Choose each token in a time that does not depend on the logits"},
         };
}

EngineOptions EngineFlags::options() const {
  EngineOptions chosen{.device = device.device, .tier = device.tier, .context = context, .threads = device.threads};
  if (device.backend == "cpu") chosen.backend = EngineOptions::Backend::cpu;
  if (device.backend == "vulkan") chosen.backend = EngineOptions::Backend::vulkan;
  if (precision == "exact") chosen.precision = EngineOptions::Precision::exact;
  chosen.deterministic = deterministic;
  chosen.constant_time = constant_time;
  return chosen;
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
