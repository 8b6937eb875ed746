#include "formats/gguf_config.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "base/display.hpp"
#include "base/error.hpp"
#include "formats/config_rules.hpp"
#include "formats/diagnosis.hpp"
#include "formats/settings.hpp"

namespace scoria {
namespace {

// Reads the keys that begin with the architecture's name.
class ConfigReader {
 public:
  ConfigReader(const GgufMetadata& metadata, std::string_view family) : metadata_(metadata), family_(family) {}

  ModelConfig read_sizes() const {
    const std::string rms_eps = key("attention.layer_norm_rms_epsilon");
    const std::string layer_eps = key("attention.layer_norm_epsilon");
    const bool layer_norm = metadata_.find(rms_eps) == nullptr && metadata_.find(layer_eps) != nullptr;
    return {
        .family = std::string(family_),
        .context_length = required_size(metadata_, key("context_length"), kMaxContextLength),
        .layers = required_size(metadata_, key("block_count"), kMaxLayers),
        .width = required_size(metadata_, key("embedding_length"), kMaxWidth),
        .ffn_width = required_size(metadata_, key("feed_forward_length"), kMaxWidth),
        .heads = required_size(metadata_, key("attention.head_count"), kMaxHeads),
        .kv_heads = integer_in(metadata_, key("attention.head_count_kv"), 1, kMaxHeads).value_or(0),
        .head_dim = integer_in(metadata_, key("attention.key_length"), 1, kMaxHeadDim).value_or(0),
        .window =
            integer_in(metadata_, key("attention.sliding_window"), 0, std::numeric_limits<int>::max()).value_or(0),
        .norm_eps = static_cast<float>(required_number(metadata_, layer_norm ? layer_eps : rms_eps, 0, 1)),
    };
  }

  void refuse_unimplemented(const ModelConfig& config) const {
    for (const char* name : {"expert_count", "attention.max_alibi_bias", "attention.clamp_kqv", "attention.scale"}) {
      accept_only(name, 0);
    }
    accept_only("attention.value_length", config.head_dim);
    accept_only("rope.dimension_count", config.head_dim);
    accept_only("rope.scaling.attn_factor", 1);
    const std::string causal = key("attention.causal");
    if (!metadata_.boolean(causal).value_or(true)) fail_unimplemented(metadata_.origin(), causal, "false");
  }

  std::vector<double> read_rope(int head_dim) const {
    const double base = number_in(metadata_, key("rope.freq_base"), 1, kMaxRopeBase).value_or(10000);
    std::vector<double> frequencies = rope_frequencies(base, head_dim, metadata_.origin());
    for (const double factor = linear_factor(); double& frequency : frequencies) frequency /= factor;
    return frequencies;
  }

 private:
  std::string key(std::string_view name) const { return fmt::format("{}.{}", family_, name); }

  void accept_only(std::string_view name, double accepted) const {
    const double value = metadata_.number(key(name)).value_or(accepted);
    if (value != accepted) fail_unimplemented(metadata_.origin(), key(name), describe(*metadata_.find(key(name))));
  }

  // Early files have a factor and no type. A factor of 0 means none.
  double linear_factor() const {
    const std::string type_key = key("rope.scaling.type");
    const std::string_view type = metadata_.string(type_key).value_or("linear");
    if (type == "none") return 1;
    if (type != "linear") fail_unimplemented(metadata_.origin(), type_key, in_quotes(type));
    for (const char* name : {"rope.scaling.factor", "rope.scale_linear"}) {
      if (metadata_.number(key(name)).value_or(0) != 0) {
        return required_number(metadata_, key(name), kMinRopeFactor, kMaxRopeFactor);
      }
    }
    return 1;
  }

  const GgufMetadata& metadata_;
  std::string_view family_;
};

void divide_frequencies(const Weight& weight, std::string_view origin, std::vector<double>& frequencies) {
  const auto reject = [&] {
    fail_damaged(origin, fmt::format("{} is not {} positive numbers", in_quotes(weight.name), frequencies.size()));
  };
  if (weight.rows != 1 || weight.cols != std::ssize(frequencies)) reject();
  const std::vector<float> divisors = weight.decode();
  if (!std::ranges::all_of(divisors, [](float divisor) { return divisor >= kMinRopeFactor; })) reject();
  for (std::size_t i = 0; i < divisors.size(); ++i) frequencies[i] /= divisors[i];
}

}  // namespace

const Architecture& read_gguf_architecture(const GgufMetadata& metadata) {
  if (metadata.string("general.type") == "adapter") {
    fail(ErrorKind::unsupported, "{} is a LoRA adapter, not a model. Merge it into its base model first.",
         metadata.origin());
  }
  const auto family = metadata.string("general.architecture");
  if (!family) metadata.reject("general.architecture", "the name of an architecture");
  return architecture_of_family(*family, metadata.origin());
}

ModelConfig read_gguf_config(const GgufMetadata& metadata, const Architecture& architecture,
                             const std::optional<Weight>& rope_divisors) {
  const ConfigReader reader(metadata, architecture.family);
  ModelConfig config = reader.read_sizes();
  complete_sizes(config, metadata.origin());
  reader.refuse_unimplemented(config);
  if (architecture.gguf_pairing) config.rope = {reader.read_rope(config.head_dim), *architecture.gguf_pairing};
  if (rope_divisors) divide_frequencies(*rope_divisors, metadata.origin(), config.rope.inverse_frequencies);
  return config;
}

}  // namespace scoria
