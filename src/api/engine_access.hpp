#pragma once

#include <scoria/engine.hpp>

#include "engine/devices.hpp"

namespace scoria::detail {

// The seam through which tests put an Engine on a back end of their own.
struct EngineAccess {
  // `lead` is as in Dispatcher.
  static Engine load(const std::filesystem::path& model, const Device& device, const EngineOptions& options, int lead);
};

}  // namespace scoria::detail
