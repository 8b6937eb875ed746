#pragma once

#include <cstdint>
#include <functional>

namespace scoria::quantize {

// In bytes of the result. It is called by one thread at a time, though not always the same, and may be empty. It may
// throw to end the work, which the next try resumes.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

}  // namespace scoria::quantize
