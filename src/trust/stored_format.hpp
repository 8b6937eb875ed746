#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "base/json_fwd.hpp"

namespace scoria::trust {

// Of a file with one key or one receipt. The largest, in UTF-16, has an eighth of it.
inline constexpr std::size_t kMaxSmallFileBytes = 1'000'000;

// A JSON object with a "version". Messages begin with `origin`, and never quote the text: it may be a secret that was
// given by mistake.
struct StoredFormat {
  std::string_view kind;    // "a manifest"
  std::string_view remedy;  // for a file that is not one
  int version = 1;
  std::size_t max_bytes = kMaxSmallFileBytes;

  Json read(const std::filesystem::path& file) const;
  Json parse(std::string_view text, std::string_view origin) const;

  // Before a file is written, so that it can be read back.
  void check_size(std::size_t bytes, std::string_view origin) const;

  [[noreturn]] void reject(std::string_view origin, std::string_view fault) const;
};

}  // namespace scoria::trust
