#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace scoria::trust {

// How an audit log spells its ASCII. scoria writes plain bytes, but an editor or PowerShell may have saved it anew.
struct LogEncoding {
  static constexpr std::size_t kLongestMark = 3;

  // By the first kLongestMark bytes of the file.
  static LogEncoding of(std::string_view start);

  // A byte for each character. One that is cut off, or is UTF-16 beyond ASCII, becomes '?', which spoils its record.
  std::string decoded(std::string bytes) const;
  std::string encoded(std::string_view ascii) const;

  std::size_t mark_bytes = 0;  // at the start of the file
  std::size_t width = 1;       // bytes a character
  std::size_t low_byte = 0;    // which of them holds its ASCII
};

}  // namespace scoria::trust
