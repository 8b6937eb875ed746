// What a model's files may hold (docs/limits.md). limits.hpp has the same for its settings.
#pragma once

#include <cstdint>
#include <string_view>

namespace scoria {

inline constexpr std::uint64_t kMaxHeaderBytes = 256'000'000;
inline constexpr std::uint64_t kMaxSafetensorsHeaderBytes = 100'000'000;  // the format's own limit
inline constexpr std::uint64_t kMaxNameBytes = 65'535;                    // of a key or a tensor
inline constexpr std::uint64_t kMaxArrayEntries = 1 << 24;
inline constexpr std::uint64_t kMaxKeys = 1 << 20;
inline constexpr std::uint64_t kMaxTensors = 1 << 20;  // in all of a model's files
inline constexpr std::int64_t kMaxWeightFiles = 65'535;

// Throws if `count` is above `limit`. `origin` is a quoted path, and `what` is counted: "tensors", "bytes in a name".
void check_limit(std::string_view origin, std::uint64_t count, std::uint64_t limit, std::string_view what);

}  // namespace scoria
