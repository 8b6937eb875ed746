#include "text/chat/template_source.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/folder_layout.hpp"
#include "formats/model_files.hpp"

namespace scoria {
namespace {

TemplateSources sources_from_gguf(const GgufMetadata& gguf) {
  return {std::optional<std::string>(gguf.string("tokenizer.chat_template")),
          std::optional<std::string>(gguf.string("tokenizer.chat_template.tool_use"))};
}

const std::string* string_member(const Json& object, const char* key) {
  const auto member = object.find(key);
  return member == object.end() ? nullptr : member->get_ptr<const std::string*>();
}

// "chat_template" is a string, a list of {"name", "template"}, or an object of templates by name.
TemplateSources sources_from_json(const JsonFields& file) {
  constexpr std::string_view kKey = "chat_template";
  const Json* templates = file.find(kKey);
  if (templates == nullptr) return {};
  if (templates->is_string()) return {templates->get<std::string>()};
  TemplateSources sources;
  for (const auto& [key, entry] : templates->items()) {
    const std::string* name = templates->is_object() ? &key : string_member(entry, "name");
    const auto* source =
        templates->is_object() ? entry.get_ptr<const std::string*>() : string_member(entry, "template");
    if (name == nullptr || source == nullptr) file.reject(kKey, "a template or a list of named templates");
    if (*name == "default") sources.standard = *source;
    if (*name == "tool_use") sources.tool_use = *source;
  }
  if (!templates->empty() && !sources.standard && !sources.tool_use) file.reject(kKey, "a template named 'default'");
  return sources;
}

SpecialTokenTexts special_tokens_from_gguf(const GgufMetadata& gguf) {
  constexpr auto kKeys = std::to_array<std::pair<const char*, std::string_view>>({
      {"bos_token", "tokenizer.ggml.bos_token_id"},
      {"eos_token", "tokenizer.ggml.eos_token_id"},
      {"unk_token", "tokenizer.ggml.unknown_token_id"},
      {"sep_token", "tokenizer.ggml.seperator_token_id"},  // so the format spells it
      {"pad_token", "tokenizer.ggml.padding_token_id"},
      {"mask_token", "tokenizer.ggml.mask_token_id"},
  });
  const auto tokens = gguf.strings("tokenizer.ggml.tokens").value_or(std::vector<std::string_view>());
  SpecialTokenTexts texts;
  for (const auto& [variable, key] : kKeys) {
    const std::int64_t id = gguf.integer(key).value_or(-1);
    // Converters write -1, signed or not, for a token that the model lacks.
    if (id >= 0 && std::cmp_less(id, tokens.size())) texts[variable] = tokens[static_cast<std::size_t>(id)];
  }
  return texts;
}

// A token is a string, or an object with the string as its "content".
void add_special_tokens(const Json& object, SpecialTokenTexts& texts) {
  for (const auto& [key, token] : object.items()) {
    const auto* text = token.is_string() ? token.get_ptr<const std::string*>() : string_member(token, "content");
    if (text != nullptr && key.ends_with("_token")) texts[key] = *text;
  }
}

}  // namespace

TemplateSources read_template_sources(const ModelFiles& files) {
  if (const GgufMetadata* gguf = files.gguf()) return sources_from_gguf(*gguf);
  TemplateSources sources{files.read_text("chat_template.jinja"),
                          files.read_text("additional_chat_templates/tool_use.jinja")};
  // transformers' tokenizers read only the first of these. The second is where its processors once kept a template.
  for (const std::string_view name : {"tokenizer_config.json", "chat_template.json"}) {
    if (sources.standard || sources.tool_use) break;
    if (const auto file = files.read_json(name)) sources = sources_from_json(*file);
  }
  return sources;
}

SpecialTokenTexts read_special_token_texts(const ModelFiles& files) {
  const GgufMetadata* gguf = files.gguf();
  if (gguf != nullptr && gguf->find(carried_file_key(kTokenizerFile)) == nullptr)
    return special_tokens_from_gguf(*gguf);
  SpecialTokenTexts texts;
  if (const auto config = files.read_json("tokenizer_config.json")) {
    if (const Json* extra = config->find("extra_special_tokens")) add_special_tokens(*extra, texts);
    add_special_tokens(config->json(), texts);
    if (config->find("added_tokens_decoder") != nullptr) return texts;  // which marks the older file as superseded
  }
  if (const auto map = files.read_json("special_tokens_map.json")) add_special_tokens(map->json(), texts);
  return texts;
}

}  // namespace scoria
