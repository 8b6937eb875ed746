#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace scoria::hub {

struct Progress {
  std::string_view file;  // its path in the repository
  std::uint64_t done;     // bytes; a resumed download starts above 0, and a restarted one falls back
  std::uint64_t total;
};

// Called on the fetching thread, and never for a file that the cache holds. It may throw to end the download, which
// the next fetch resumes.
using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace scoria::hub
