#include "models/registry.hpp"

#include <fmt/ranges.h>

#include <array>
#include <set>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::models {

extern const Family kBert, kGemma2, kGemma3, kGemma4, kGpt2, kGptOss, kGranite, kLlama, kMamba, kOlmo2, kPhi3, kQwen2,
    kQwen3, kQwen35, kSmolLm3;

namespace {

constexpr std::array kFamilies{&kBert,  &kGemma2, &kGemma3, &kGemma4, &kGpt2,  &kGptOss, &kGranite, &kLlama,
                               &kMamba, &kOlmo2,  &kPhi3,   &kQwen2,  &kQwen3, &kQwen35, &kSmolLm3};

Registered find(std::string_view Variant::* column, std::string_view name, std::string_view origin) {
  // A multimodal model may name only its own type, to which its text part adds this.
  const std::string text_name = fmt::format("{}_text", name);
  std::set<std::string_view> known;
  for (const Family* family : kFamilies) {
    for (const Variant& variant : family->files.variants) {
      if (variant.*column == name || variant.*column == text_name) return {family, &variant};
      known.insert(variant.*column);
    }
  }
  fail(ErrorKind::unsupported, "{} has the architecture {}, which scoria does not run. Use a model of one of: {}.",
       origin, in_quotes(name), fmt::join(known, ", "));
}

}  // namespace

Registered find_model_type(std::string_view name, std::string_view origin) {
  return find(&Variant::model_type, name, origin);
}

Registered find_gguf_architecture(std::string_view name, std::string_view origin) {
  return find(&Variant::gguf, name, origin);
}

}  // namespace scoria::models
