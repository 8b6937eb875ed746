#pragma once

#include <algorithm>
#include <chrono>
#include <exception>
#include <optional>

#include "base/log.hpp"

namespace scoria {

// When to rebuild a device that has failed, if no request asks for that first. A balancer sends none to a server that
// is unhealthy.
class Retries {
 public:
  using Clock = std::chrono::steady_clock;

  const std::optional<Clock::time_point>& next() const { return next_; }
  bool is_due() const { return next_ && *next_ <= Clock::now(); }

  void note_failure(const std::exception& cause) {
    log_warning("{} The model will be loaded again within {} s.", cause.what(), pause_.count());
    next_ = Clock::now() + pause_;
    pause_ = std::min(2 * pause_, kLongestPause);
  }

  void stop() { *this = {}; }

 private:
  static constexpr std::chrono::seconds kLongestPause{60};

  std::optional<Clock::time_point> next_;
  std::chrono::seconds pause_{1};
};

}  // namespace scoria
