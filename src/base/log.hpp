// Remarks for the user that are not results. They are dropped until a front end installs a sink.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string_view>
#include <utility>

namespace scoria {

enum class LogLevel { info, warning };

using LogSink = std::function<void(LogLevel, std::string_view line)>;

// The sink is called by one thread at a time.
void set_log_sink(LogSink sink);

void log_line(LogLevel level, std::string_view line);

template <typename... Args>
void log_info(fmt::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void log_warning(fmt::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace scoria
