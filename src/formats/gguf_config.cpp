#include "formats/gguf_config.hpp"

#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/overloaded.hpp"
#include "formats/file_limits.hpp"
#include "formats/limits.hpp"

namespace scoria {
namespace {

constexpr std::size_t kMaxSettings = 1024;

// Keys that change the result, with the values at which they do not. A family takes no other, unless it reads the key.
// The last marks Ollama's own conversion of Gemma 3, which also states a soft cap that the model does not have.
constexpr std::string_view kNeutralValues = R"({
    "attention.causal": [true], "attention.max_alibi_bias": [0], "attention.clamp_kqv": [0], "attention.scale": [0],
    "attention.sliding_window": [0], "attention.sliding_window_pattern": [], "attention.shared_kv_layers": [0],
    "attention.temperature_scale": [0], "attn_logit_softcapping": [0], "final_logit_softcapping": [0],
    "embedding_scale": [0, 1], "residual_scale": [0, 1], "logit_scale": [0, 1], "expert_count": [0],
    "expert_gating_func": [0, 1], "expert_weights_scale": [0, 1], "expert_group_count": [0, 1],
    "rope.scaling.yarn_ext_factor": [-1, 1], "rope.scaling.yarn_log_multiplier": [0], "ssm.dt_b_c_rms": [false],
    "rope.global.freq_base": []})";

// No setting is a list of strings or of lists, or is longer than the layers, so those are kept only for messages.
Json to_json(const GgufValue& value) {
  const auto list = [](const GgufArray& array) {
    Json entries = Json::array();
    for (const GgufValue& entry : array.elements(kMaxLayers + 1)) {
      const bool plain = !std::holds_alternative<GgufArray>(entry) && !std::holds_alternative<std::string_view>(entry);
      entries.push_back(plain ? to_json(entry) : Json("..."));
    }
    return entries;
  };
  return std::visit(Overloaded{list, [](auto scalar) { return Json(scalar); }}, value);
}

Json with_prefix(std::string_view prefix, std::string_view object) {
  const Json plain = Json::parse(object);
  Json prefixed = Json::object();
  for (const auto& [key, value] : plain.items()) prefixed[std::string(prefix) + key] = value;
  return prefixed;
}

}  // namespace

std::string_view read_gguf_architecture(const GgufMetadata& metadata) {
  if (metadata.string("general.type") == "adapter") {
    fail(ErrorKind::unsupported, "{} is a LoRA adapter, not a model. Merge it into its base model first.",
         metadata.origin());
  }
  const auto name = metadata.string("general.architecture");
  if (!name) metadata.reject("general.architecture", "the name of an architecture");
  return *name;
}

JsonFields read_gguf_settings(const GgufMetadata& metadata, const Architecture& architecture, std::string_view prefix) {
  Json settings = with_prefix(prefix, architecture.gguf_settings);
  Json accepted = with_prefix(prefix, kNeutralValues);
  for (const auto& own : settings.items()) accepted.erase(own.key());

  for (const auto& [key, value, stored] : metadata.entries()) {
    if (key.starts_with(prefix)) settings[std::string(key)] = to_json(value);
    check_limit(metadata.origin(), settings.size(), kMaxSettings, "or more settings of its architecture");
  }
  const JsonFields fields(std::move(settings), metadata.origin());
  fields.accept_only(accepted);
  return fields;
}

}  // namespace scoria
