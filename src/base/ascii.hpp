// Letter case in names and keywords: the same in every locale, unlike that of <cctype>.
#pragma once

#include <string>
#include <string_view>

namespace scoria {

inline std::string ascii_lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

}  // namespace scoria
