#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "graph/backend.hpp"

namespace scoria {

// What a model would take of a device's memory, and what the device has, in bytes.
struct Footprint : Backend::MemoryUse {
  std::uint64_t available = std::numeric_limits<std::uint64_t>::max();
  std::string obstacle;  // a sentence, if the cache is past another limit of the device

  bool fits() const { return total() <= available && obstacle.empty(); }
};

}  // namespace scoria
