// Writes a model, in a recipe's types, as a standard GGUF file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "quantize/gguf_settings.hpp"
#include "quantize/quantizer.hpp"

namespace scoria::quantize {

class GgufExport {
 public:
  // Refuses a model that GGUF cannot describe. A folder has no name of its own, and gets `name`.
  GgufExport(Quantizer& quantizer, std::string_view name);

  std::uint64_t file_size(const Recipe& recipe) const;

  // The best recipe whose file has at most `bytes`. Throws if there is none.
  Recipe within(std::uint64_t bytes) const;

  // `path` is whole or as it was, whenever this ends. The work so far is kept beside it, and the next try resumes.
  void write(const Recipe& recipe, const std::filesystem::path& path, int threads, const Progress& progress) const;

 private:
  TensorFile tensor_file(const Recipe& recipe, const trust::Digest& root) const;
  void check_destination(const std::filesystem::path& path) const;

  Quantizer& quantizer_;
  GgufWriter keys_;
  SettingTensors setting_tensors_;
};

}  // namespace scoria::quantize
