// What tests ask of the operating system.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "base/operating_system.hpp"

namespace scoria::test {

inline constexpr bool kHasLinks = !kIsWindows;  // GCC's library for Windows neither makes nor sees symbolic ones
inline constexpr const char* kNullDevice = kIsWindows ? "NUL" : "/dev/null";

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

// An empty path counts as none.
inline void set_scoria_home(const std::filesystem::path& home) {
#ifdef _WIN32
  _wputenv_s(L"SCORIA_HOME", home.c_str());
#else
  setenv("SCORIA_HOME", home.c_str(), 1);
#endif
}

// In bytes, by its name in /proc/self/status, such as VmRSS. Nothing, for the reason below.
inline std::optional<std::int64_t> memory_figure(std::string_view name) {
  if (kIsWindows || kIsSanitized) return std::nullopt;
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::int64_t kilobytes = 0; word == std::string(name) + ":" && status >> kilobytes) return 1024 * kilobytes;
  }
  return std::nullopt;
}

inline constexpr const char* kNoMemoryFigures = "the system does not tell resident memory, or a sanitizer adds its own";

}  // namespace scoria::test
