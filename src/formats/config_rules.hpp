// What the readers of config.json and of GGUF both hold a ModelConfig to.
#pragma once

#include <string_view>
#include <vector>

#include "formats/model_config.hpp"

namespace scoria {

// Far above any published model, and low enough that sums and small multiples of sizes fit an int.
inline constexpr int kMaxVocabSize = 1 << 24;
inline constexpr int kMaxContextLength = 1 << 24;
inline constexpr int kMaxLayers = 1 << 10;
inline constexpr int kMaxWidth = 1 << 20;
inline constexpr int kMaxHeads = 1 << 10;
inline constexpr int kMaxHeadDim = 1 << 10;
inline constexpr double kMaxRopeBase = 1e30;
inline constexpr double kMinRopeFactor = 1e-6;
inline constexpr double kMaxRopeFactor = 1e6;

// Fills in what the file left at 0 and follows from the other sizes, and checks that they all agree.
void complete_sizes(ModelConfig& config, std::string_view origin);

// base^(-2i / head_dim) for each pair i.
std::vector<double> rope_frequencies(double base, int head_dim, std::string_view origin);

}  // namespace scoria
