// The recipes that have names. Those that llama-quantize also has give each matrix the type that it does.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "quantize/recipe.hpp"

namespace scoria::quantize {

std::vector<std::string_view> preset_names();

// `name` may be in any letter case. `source` are the matrices in the types that the files have.
std::optional<Recipe> find_preset(std::string_view name, const std::vector<Matrix>& source);

// GGUF's general.file_type: the preset's own, or else that of the first whose main type most weights have.
std::uint32_t gguf_file_type(const Recipe& recipe);

}  // namespace scoria::quantize
