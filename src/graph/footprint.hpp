#pragma once

#include <cstdint>
#include <limits>

namespace scoria {

// What a model would take of a device's memory, in bytes.
struct Footprint {
  std::uint64_t weights = 0;
  std::uint64_t cache = 0;    // recurrent state included
  std::uint64_t working = 0;  // all else
  std::uint64_t available = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t total() const { return weights + cache + working; }
};

}  // namespace scoria
