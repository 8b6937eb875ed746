#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace scoria {

// What a model would take of a device's memory, in bytes.
struct Footprint {
  std::uint64_t weights = 0;
  std::uint64_t cache = 0;    // recurrent state included
  std::uint64_t working = 0;  // all else
  std::uint64_t available = std::numeric_limits<std::uint64_t>::max();
  std::string obstacle;  // a sentence, if the cache is past another limit of the device

  std::uint64_t total() const { return weights + cache + working; }
  bool fits() const { return total() <= available && obstacle.empty(); }
};

}  // namespace scoria
