// What code that calls the operating system on files has in common.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

namespace scoria {

// Calls again for as long as a signal interrupts.
template <typename Call>
auto uninterrupted(Call call) {
  while (true) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

inline bool is_lack_of_room(int error) {
  return error == ENOSPC || error == EDQUOT || error == EFBIG;
}

// False once the open file has been moved away, removed or replaced.
inline bool is_open_at(int descriptor, const std::filesystem::path& path) {
  struct stat own{};
  struct stat named{};
  return ::fstat(descriptor, &own) == 0 && ::stat(path.c_str(), &named) == 0 && own.st_dev == named.st_dev &&
         own.st_ino == named.st_ino;
}

}  // namespace scoria
