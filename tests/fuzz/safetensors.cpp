// The input is a checkpoint folder and a recipe, as sections. The section NAME.header is the JSON of NAME.safetensors.
#include <fmt/format.h>

#include "formats/folder_layout.hpp"
#include "formats/generation_settings.hpp"
#include "fuzz/model_uses.hpp"
#include "models/model.hpp"
#include "quantize/gguf_export.hpp"

namespace scoria {
namespace {

void write_folder(const std::map<std::string_view, std::string_view>& sections) {
  for (const auto& [name, bytes] : sections) {
    if (std::ranges::count(kTextFiles, name) > 0 || name == kWeightsFile || name == "1_Pooling/config.json") {
      scratch_file(name, bytes);
    }
  }
  for (const std::string_view stem : {"model", "a", "b"}) {
    const auto header = sections.find(fmt::format("{}.header", stem));
    if (header == sections.end()) continue;
    const std::uint64_t size = header->second.size();
    const std::string bytes = std::string(reinterpret_cast<const char*>(&size), sizeof size).append(header->second);
    add_tensor_data(scratch_file(fmt::format("{}.safetensors", stem), bytes));
  }
}

void use_recipe(const ModelFiles& files, std::string_view text) {
  quantize::Quantizer quantizer(files, 1);
  const quantize::Recipe recipe = quantizer.parse(text);
  const auto read_back = [&] { expect(quantizer.parse(recipe.text()).matrices == recipe.matrices, "it is the same"); };
  expect(accepts(read_back), "a recipe's text can be read");
  recipe.summary();
  use_model(quantizer.sketch(recipe));

  const std::filesystem::path out = scratch_folder() / "out.gguf";
  quantize::GgufExport(quantizer, "fuzzed").write(recipe, out, 1, {});
  expect(accepts([&] { const Model model(Checkpoint(ModelFiles(out), std::nullopt), 1); }), "the written file loads");
}

}  // namespace

void fuzz(std::string_view input) {
  const auto sections = sections_of(input);
  write_folder(sections);
  const ModelFiles files(scratch_folder());
  accepts([&] { use_tensors(files); });
  accepts([&] { read_generation_settings(files); });
  accepts([&] { read_embedding_settings(files); });
  use_model(files);
  if (const auto recipe = sections.find("recipe"); recipe != sections.end()) use_recipe(files, recipe->second);
}

}  // namespace scoria
