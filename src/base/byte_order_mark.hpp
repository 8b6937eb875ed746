// The bytes with which some editors begin a text file.
#pragma once

#include <string_view>

namespace scoria {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
inline constexpr std::string_view kUtf16LittleEndianMark = "\xFF\xFE";
inline constexpr std::string_view kUtf16BigEndianMark = "\xFE\xFF";

}  // namespace scoria
