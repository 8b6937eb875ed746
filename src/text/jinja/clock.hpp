// The time that templates see.
#pragma once

#include <ctime>

namespace scoria::jinja {

std::tm template_time();

// While it lives, this thread's templates see `time`, and so render a prompt as they did then.
class StoppedClock {
 public:
  explicit StoppedClock(const std::tm& time);
  ~StoppedClock();
  StoppedClock(const StoppedClock&) = delete;
  StoppedClock& operator=(const StoppedClock&) = delete;
};

}  // namespace scoria::jinja
