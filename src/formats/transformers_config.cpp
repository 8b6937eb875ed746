#include "formats/transformers_config.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/diagnosis.hpp"
#include "formats/file_limits.hpp"

namespace scoria {
namespace {

constexpr std::string_view kUsualSettings = R"({
    "num_key_value_heads": null, "head_dim": null, "tie_word_embeddings": false, "rope_theta": 10000,
    "rope_scaling": null, "rope_parameters": null, "original_max_position_embeddings": null})";

// Settings are searched for each layer of each graph. The longest real ones have a few entries a layer.
constexpr std::size_t kMaxValuesInSetting = 8192;

std::size_t count_values(const Json& value) {
  if (!value.is_structured()) return 0;
  std::size_t count = value.size();
  for (const Json& inner : value) count += count_values(inner);
  return count;
}

JsonFields text_part(const JsonFields& file) {
  return file.object("text_config").value_or(file);
}

void refuse_quantized(const JsonFields& config, const Architecture& architecture) {
  const auto quantization = config.object("quantization_config");
  if (!quantization) return;
  const Json method = quantization->json().value("quant_method", quantization->json());
  if (!architecture.quant_method.empty() && method == std::string(architecture.quant_method)) return;
  fail(ErrorKind::unsupported,
       "{} has a quantization_config ({}), which scoria does not implement. Use the unquantized model or a GGUF file.",
       config.origin(), describe(method));
}

}  // namespace

std::string read_model_type(const JsonFields& file) {
  // Its text part is an ordinary model, but is made to see the whole prompt at once.
  if (file.string("model_type") == "paligemma") fail_unimplemented(file.origin(), "model_type", "\"paligemma\"");
  const JsonFields text = text_part(file);
  const auto model_type = (text.find("model_type") != nullptr ? text : file).string("model_type");
  if (!model_type) file.reject("model_type", "the name of an architecture");
  return std::string(*model_type);
}

JsonFields read_transformers_settings(const JsonFields& file, const Architecture& architecture,
                                      const Variant& variant) {
  const JsonFields text = text_part(file);
  Json settings = Json::parse(kUsualSettings);
  settings.update(Json::parse(variant.settings));

  refuse_quantized(file, architecture);
  refuse_quantized(text, architecture);
  Json accepted = Json::parse(architecture.accepted);
  accepted.update(Json::parse(variant.accepted));
  accepted["is_causal"] = {true};
  if (!settings.contains("partial_rotary_factor")) accepted["partial_rotary_factor"] = {1};
  text.accept_only(accepted);

  for (const auto& [key, value] : settings.items()) {
    // transformers fills in a whole object, such as rope_parameters, where the file has null.
    const bool stated = value.is_object() ? text.find(key) != nullptr : text.json().contains(key);
    if (!stated) continue;
    check_limit(file.origin(), count_values(text.json().at(key)), kMaxValuesInSetting, "values in " + key);
    value = text.json().at(key);
  }
  // A multimodal model may say this for its text part.
  if (file.boolean("tie_word_embeddings") == true) settings["tie_word_embeddings"] = true;
  return {std::move(settings), file.origin()};
}

}  // namespace scoria
