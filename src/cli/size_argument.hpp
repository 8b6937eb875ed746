#pragma once

#include <cstdint>
#include <string_view>

namespace scoria::cli {

inline constexpr std::uint64_t kLeastMemory = 100'000'000;  // in less, scoria cannot even say what it lacks

// The bytes of an amount of memory: "8G", "1.5 GB", "512MiB". Errors name `flag`.
std::uint64_t parse_size(std::string_view flag, std::string_view text, std::uint64_t smallest = kLeastMemory);

}  // namespace scoria::cli
