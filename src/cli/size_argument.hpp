#pragma once

#include <cstdint>
#include <string_view>

namespace scoria::cli {

// The bytes of an amount of memory: "8G", "1.5 GB", "512MiB". Errors name `flag`.
std::uint64_t parse_size(std::string_view flag, std::string_view text);

}  // namespace scoria::cli
