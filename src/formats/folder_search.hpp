// Finds the files of a checkpoint folder, and says what one lacks.
#pragma once

#include <filesystem>
#include <string_view>

#include "formats/model_files.hpp"

namespace scoria {

// A dangling link counts, so that reading it says what is wrong, where skipping it would hide a broken download.
bool is_present(const std::filesystem::path& path);

// In any letter case.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

// A model names some of its own files, and such a name could lead out of its folder.
bool is_path_on_windows(std::string_view name);

[[noreturn]] void fail_without_config(const std::filesystem::path& folder);

// `named` is the .safetensors file that the user gave, or empty.
WeightFiles read_folder_weights(const ModelFiles& files, const std::filesystem::path& named);

}  // namespace scoria
