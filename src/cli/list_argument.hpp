#pragma once

#include <string_view>
#include <vector>

namespace scoria::cli {

// "512" or "512,4096". Errors name the flag.
std::vector<int> parse_list(std::string_view flag, std::string_view text, int least);

}  // namespace scoria::cli
