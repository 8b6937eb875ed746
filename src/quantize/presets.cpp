#include "quantize/presets.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/ascii.hpp"

namespace scoria::quantize {
namespace {

constexpr std::string_view kAsItIs = "none";

// Which layers' values and down projections get more bits.
enum class Favoured : std::uint8_t { none, first, ends_and_every_third };

struct Preset {
  std::string_view name;
  std::uint32_t file_type;
  std::string_view type;
  std::string_view head;
  Favoured favoured = Favoured::none;
  std::string_view better;
};

constexpr auto kPresets = std::to_array<Preset>({
    {"q4_k_m", 15, "Q4_K", "Q6_K", Favoured::ends_and_every_third, "Q6_K"},
    {"q4_k_s", 14, "Q4_K", "Q6_K", Favoured::first, "Q5_K"},
    {"q5_k_m", 17, "Q5_K", "Q6_K", Favoured::ends_and_every_third, "Q6_K"},
    {"q5_k_s", 16, "Q5_K", "Q6_K"},
    {"q6_k", 18, "Q6_K", "Q6_K"},
    {"q8_0", 7, "Q8_0", "Q8_0"},
    {"q4_0", 2, "Q4_0", "Q6_K"},
    {"q5_0", 8, "Q5_0", "Q6_K"},
    {"q5_1", 9, "Q5_1", "Q6_K"},
    {"f16", 1, "F16", "F16"},
    {"bf16", 32, "BF16", "BF16"},
    {"f32", 0, "F32", "F32"},
});

bool is_favoured(Favoured rule, const Matrix& matrix, int layers) {
  const bool makes_values = matrix.module == "attn_v" || matrix.module == "attn_qkv";
  if (!matrix.layer || (!makes_values && !matrix.module.starts_with("ffn_down"))) return false;
  const int layer = *matrix.layer;
  const int eighth = layers / 8;
  switch (rule) {
    case Favoured::first: return layer < (makes_values ? 4 : eighth);
    case Favoured::ends_and_every_third: return layer < eighth || layer >= 7 * layers / 8 || (layer - eighth) % 3 == 2;
    case Favoured::none: break;
  }
  return false;
}

}  // namespace

std::vector<std::string_view> preset_names() {
  std::vector<std::string_view> names{kAsItIs};
  for (const Preset& preset : kPresets) names.push_back(preset.name);
  return names;
}

std::optional<Recipe> find_preset(std::string_view name, const std::vector<Matrix>& source) {
  Recipe recipe{ascii_lowercase(name), source};
  if (recipe.name == kAsItIs) return recipe;
  if (recipe.name == "q4_k" || recipe.name == "q5_k") recipe.name += "_m";
  const auto* preset = std::ranges::find(kPresets, recipe.name, &Preset::name);
  if (preset == kPresets.end()) return std::nullopt;

  const int layers = source.empty() ? 0 : source.back().layer.value_or(0) + 1;
  for (Matrix& matrix : recipe.matrices) {
    const std::string_view usual = is_favoured(preset->favoured, matrix, layers) ? preset->better : preset->type;
    matrix.type = &type_or_fallback(weight_type(matrix.is_head ? preset->head : usual), matrix.cols);
  }
  return recipe;
}

std::uint32_t gguf_file_type(const Recipe& recipe) {
  const auto* preset = std::ranges::find(kPresets, recipe.name, &Preset::name);
  if (preset != kPresets.end()) return preset->file_type;
  std::map<std::string_view, std::int64_t> weights;
  for (const Matrix& matrix : recipe.matrices) weights[matrix.type->name] += matrix.weights();
  return std::ranges::max(kPresets, {}, [&](const Preset& each) { return weights[each.type]; }).file_type;
}

}  // namespace scoria::quantize
