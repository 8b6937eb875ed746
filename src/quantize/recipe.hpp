// A type for each matrix of one model, and the text that states it. docs/quantizing.md defines the text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "quantize/matrix.hpp"

namespace scoria::quantize {

inline constexpr std::string_view kAutomatic = "auto";

struct Recipe {
  std::string name;              // "q4_k_m", kAutomatic, or "custom" for a file's
  std::vector<Matrix> matrices;  // those of Source::matrices(), in their new types

  // "q4_k 61%, q6_k 39%; 5.3 bits a weight". Shares are of the weights.
  std::string summary() const;
  // As a recipe file. Two recipes of a model give the same weights exactly if their texts are equal.
  std::string text() const;
};

// `source` are the matrices in the types that the files have. Errors begin with `origin`.
Recipe parse_recipe(std::string_view text, const std::vector<Matrix>& source, std::string_view origin);

}  // namespace scoria::quantize
