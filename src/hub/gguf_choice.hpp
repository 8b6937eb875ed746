// Which of a repository's GGUF files a `:quant` label means.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "hub/names.hpp"

namespace scoria::hub {

// Whether a path is that of a GGUF model, rather than of a vision projector or an importance matrix.
bool is_gguf_model(std::string_view path);

// Whether Q4_0 may stand for model-Q4_0-imat.gguf, if no name ends in it.
enum class LabelPlace { anywhere, at_the_end };

// The file that `name` selects from `paths`, or every part, in order, if it is split.
std::vector<std::string> choose_gguf(const ModelName& name, std::span<const std::string> paths,
                                     LabelPlace place = LabelPlace::anywhere);

// For each model among `paths`, a label that selects it.
std::vector<std::string> gguf_labels(std::span<const std::string> paths);

// One of a model's quantizations.
struct Quantization {
  std::string label;
  std::uint64_t size = 0;  // of all its parts
};

// Those among `paths` whose names end in types that scoria runs, the best first: the largest of up to 8 bits, since
// floats gain next to nothing on that, and only then floats.
std::vector<Quantization> rank_quantizations(std::span<const std::string> paths,
                                             const std::function<std::uint64_t(const std::string& path)>& size_of);

// What publishers call such a file.
std::vector<std::string> usual_gguf_names(const ModelName& name);

}  // namespace scoria::hub
