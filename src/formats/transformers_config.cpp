#include "formats/transformers_config.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/config_rules.hpp"
#include "formats/diagnosis.hpp"
#include "formats/settings.hpp"

namespace scoria {
namespace {

constexpr std::string_view kAcceptedByAll = R"({"is_causal": [true], "partial_rotary_factor": [1]})";

void refuse_unimplemented(const JsonFields& config, std::string_view accepted_values) {
  const Json accepted = Json::parse(accepted_values);
  for (const auto& [key, values] : accepted.items()) {
    const Json* value = config.find(key);
    if (value != nullptr && std::find(values.begin(), values.end(), *value) == values.end()) {
      fail_unimplemented(config.origin(), key, describe(*value));
    }
  }
}

void refuse_quantized(const JsonFields& config) {
  const auto quantization = config.object("quantization_config");
  if (!quantization) return;
  fail(ErrorKind::unsupported,
       "{} has a quantization_config ({}), which scoria does not implement. Use the unquantized model or a GGUF file.",
       config.origin(), describe(quantization->json().value("quant_method", quantization->json())));
}

JsonFields read_settings(const Architecture& architecture, const JsonFields& file, const JsonFields& text) {
  Json settings = Json::parse(architecture.settings);
  // A multimodal model may say this for its text part.
  if (const auto tied = file.boolean("tie_word_embeddings")) settings["tie_word_embeddings"] = *tied;
  for (const auto& [key, value] : settings.items()) {
    if (text.json().contains(key)) value = text.json().at(key);
  }
  return {std::move(settings), file.origin()};
}

ModelConfig read_sizes(const JsonFields& settings) {
  // GPT-2 is older than the usual names.
  const auto key = [&](std::string_view usual, std::string_view older) {
    return settings.find(usual) == nullptr && settings.json().contains(older) ? older : usual;
  };
  return {
      .vocab_size = required_size(settings, "vocab_size", kMaxVocabSize),
      .context_length = required_size(settings, key("max_position_embeddings", "n_positions"), kMaxContextLength),
      .layers = required_size(settings, key("num_hidden_layers", "n_layer"), kMaxLayers),
      .width = required_size(settings, key("hidden_size", "n_embd"), kMaxWidth),
      .ffn_width = integer_in(settings, key("intermediate_size", "n_inner"), 1, kMaxWidth).value_or(0),
      .heads = required_size(settings, key("num_attention_heads", "n_head"), kMaxHeads),
      .kv_heads = integer_in(settings, "num_key_value_heads", 1, kMaxHeads).value_or(0),
      .head_dim = integer_in(settings, "head_dim", 1, kMaxHeadDim).value_or(0),
      .window = integer_in(settings, "sliding_window", 1, std::numeric_limits<int>::max()).value_or(0),
      .norm_eps = static_cast<float>(required_number(settings, key("rms_norm_eps", "layer_norm_epsilon"), 0, 1)),
  };
}

// Version 4 wrote rope_scaling and version 5 writes rope_parameters. With both, transformers takes the former.
JsonFields rope_parameters(const JsonFields& text) {
  for (const char* key : {"rope_scaling", "rope_parameters"}) {
    const auto parameters = text.object(key);
    if (!parameters || parameters->json().empty()) continue;
    if (std::ranges::any_of(parameters->json(), &Json::is_object)) {
      fail_unimplemented(text.origin(), key, "an entry for each kind of layer");
    }
    return *parameters;
  }
  return {Json::object(), text.origin()};
}

// Pairs that turn many times within the original context stay, slow ones are slowed by `factor`, and the rest blend.
void scale_as_llama3(const JsonFields& parameters, double factor, int original_context,
                     std::vector<double>& frequencies) {
  const double low = required_number(parameters, "low_freq_factor", kMinRopeFactor, kMaxRopeFactor);
  const double high = required_number(parameters, "high_freq_factor", low, kMaxRopeFactor);
  for (double& frequency : frequencies) {
    const double turns = original_context * frequency / (2 * std::numbers::pi);
    if (turns >= high) continue;
    const double kept = turns <= low ? 0 : (turns - low) / (high - low);
    frequency *= kept + (1 - kept) / factor;
  }
}

std::vector<double> read_rope(const JsonFields& text, const JsonFields& settings, const ModelConfig& model) {
  const JsonFields parameters = rope_parameters(text);
  refuse_unimplemented(parameters, kAcceptedByAll);
  const JsonFields& base_source = parameters.find("rope_theta") != nullptr ? parameters : settings;
  const double base = required_number(base_source, "rope_theta", 1, kMaxRopeBase);
  std::vector<double> frequencies = rope_frequencies(base, model.head_dim, text.origin());

  const std::string_view type_key = parameters.find("rope_type") != nullptr ? "rope_type" : "type";
  const std::string_view type = parameters.string(type_key).value_or("default");
  const auto factor = [&] { return required_number(parameters, "factor", kMinRopeFactor, kMaxRopeFactor); };
  if (type == "linear") {
    for (const double divisor = factor(); double& frequency : frequencies) frequency /= divisor;
  } else if (type == "llama3") {
    constexpr std::string_view kKey = "original_max_position_embeddings";
    const auto original = integer_in(text.find(kKey) != nullptr ? text : parameters, kKey, 1, kMaxContextLength);
    scale_as_llama3(parameters, factor(), original.value_or(model.context_length), frequencies);
  } else if (type != "default") {
    fail_unimplemented(text.origin(), "rope_type", in_quotes(type));
  }
  return frequencies;
}

}  // namespace

TransformersConfig read_transformers_config(const JsonFields& file) {
  const JsonFields text = file.object("text_config").value_or(file);
  const auto model_type = (text.find("model_type") != nullptr ? text : file).string("model_type");
  if (!model_type) file.reject("model_type", "the name of an architecture");
  const Architecture& architecture = architecture_of_model_type(*model_type, file.origin());
  refuse_quantized(file);
  refuse_quantized(text);
  refuse_unimplemented(text, kAcceptedByAll);
  refuse_unimplemented(text, architecture.accepted);

  const JsonFields settings = read_settings(architecture, file, text);
  ModelConfig model = read_sizes(settings);
  model.family = architecture.family;
  complete_sizes(model, file.origin());
  if (!settings.boolean("scale_attn_weights").value_or(true)) model.attention_scale = 1;
  if (architecture.gguf_pairing) model.rope.inverse_frequencies = read_rope(text, settings, model);
  return {&architecture, settings, std::move(model)};
}

}  // namespace scoria
