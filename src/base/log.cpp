#include "base/log.hpp"

#include <mutex>

namespace scoria {
namespace {

std::mutex sink_mutex;
LogSink current_sink;

}  // namespace

void set_log_sink(LogSink sink) {
  const std::scoped_lock lock(sink_mutex);
  current_sink = std::move(sink);
}

void log_line(LogLevel level, std::string_view line) {
  const std::scoped_lock lock(sink_mutex);
  if (current_sink) current_sink(level, line);
}

}  // namespace scoria
