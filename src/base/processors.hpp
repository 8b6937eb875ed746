// How many threads are worth running.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

namespace scoria {

// The number of processors that this process may run on, or its container's quota if that is less.
int available_threads();

// Likewise, but the processors of one core count once.
int available_cores();

// What those two read, from a folder like /sys. A processor that it does not describe is a core of its own.
int count_cores(std::span<const int> processors, const std::filesystem::path& sys);
std::optional<int> processor_quota(const std::filesystem::path& sys);  // rounded down, but at least 1

}  // namespace scoria
