#pragma once

#include <scoria/options.hpp>

#include "engine/request.hpp"
#include "formats/generation_settings.hpp"

namespace scoria {

inline constexpr float kMaxTemperature = 100;
inline constexpr float kMaxRepeatPenalty = 100;  // and its inverse is the least

// Throws for a value out of its range.
void check_sampling(const SamplingOptions& options);

// Each setting from `options`, or else from the model, or else scoria's own.
Sampling resolve_sampling(const SamplingOptions& options, const SamplingDefaults& model);

}  // namespace scoria
