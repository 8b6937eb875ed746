#pragma once

#include <fmt/format.h>

#include <scoria/error.hpp>
#include <utility>

namespace scoria {

// Throws an Error. The message is one line that names the cause and the remedy.
template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace scoria
