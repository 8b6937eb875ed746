#pragma once

namespace scoria {

// Far above any published model, and low enough that sums and small multiples of sizes fit an int.
inline constexpr int kMaxVocabSize = 1 << 24;
inline constexpr int kMaxContextLength = 1 << 24;
inline constexpr int kMaxLayers = 1 << 10;
inline constexpr int kMaxWidth = 1 << 20;
inline constexpr int kMaxHeads = 1 << 10;
inline constexpr int kMaxHeadDim = 1 << 10;

// Of any setting that multiplies or divides.
inline constexpr double kMinMultiplier = 1e-6;
inline constexpr double kMaxMultiplier = 1e6;

}  // namespace scoria
