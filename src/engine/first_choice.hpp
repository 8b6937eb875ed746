#pragma once

#include "engine/device_choice.hpp"

namespace scoria {

// Checks the options, and chooses among this machine's devices, before any self-check.
DeviceChoice first_choice(const EngineOptions& options);

}  // namespace scoria
