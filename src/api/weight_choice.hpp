#pragma once

#include <functional>
#include <optional>
#include <scoria/options.hpp>

#include "engine/devices.hpp"
#include "engine/load_options.hpp"
#include "quantize/quantizer.hpp"

namespace scoria {

using ReadCheckpoint = std::function<Checkpoint(const ModelFiles&)>;

// The best recipe with which the model fits, or the smallest if none does. Nothing if it fits as it is. Bits are given
// up after the cache's f16, and before any context or any layer of the GPU's.
std::optional<quantize::Recipe> recipe_to_fit(quantize::Quantizer& quantizer, const ReadCheckpoint& read,
                                              const Device& device, const Purpose& purpose);

}  // namespace scoria
