#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/model_settings.hpp"
#include "formats/rope_scaling.hpp"

namespace scoria {

class WeightStore;

inline constexpr Key kOriginalContext{"original_max_position_embeddings", "rope.scaling.original_context_length"};

// Which layers a set of angles is for.
enum class RopeKind : std::uint8_t {
  shared,  // all
  global,  // those without a window, in a family that gives the others angles of their own
  local,
};

struct RopeConfig {
  std::vector<double> frequencies;  // radians per position for each rotated pair, with any scaling applied
  double magnitude = 1;             // multiplies cos and sin

  // Under LongRoPE, a sequence with more positions than `long_after` takes these frequencies instead.
  std::vector<double> long_frequencies;
  int long_after = 0;
};

// From config.json in the layouts of transformers 4 and 5, or from GGUF, which keeps some scalings as tensors.
RopeConfig read_rope(const Settings& settings, WeightStore& weights, RopeKind kind, int head_dim);

// The same from config.json alone, with the terms in which GGUF would state it.
struct StatedRope {
  RopeConfig rope;
  double base = 0;
  std::string scaling;  // the rope_type
  std::optional<double> linear_factor;
  std::optional<YarnScaling> yarn;
};

StatedRope read_stated_rope(const Settings& settings, RopeKind kind, int head_dim);

}  // namespace scoria
