#include "text/jinja/clock.hpp"

#include <optional>

#include "base/system.hpp"

namespace scoria::jinja {
namespace {

thread_local std::optional<std::tm> stopped_at;

}  // namespace

std::tm template_time() {
  return stopped_at ? *stopped_at : local_now();
}

StoppedClock::StoppedClock(const std::tm& time) {
  stopped_at = time;
}

StoppedClock::~StoppedClock() {
  stopped_at.reset();
}

}  // namespace scoria::jinja
