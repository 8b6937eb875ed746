#pragma once

#include <optional>
#include <string>

namespace scoria {

// Ends an editor's suggestion where it leaves its block of code, or at a line's end once time is up.
class LineLimit {
 public:
  // 0 turns either off.
  LineLimit(int least_indent, double most_seconds) : least_indent_(least_indent), most_seconds_(most_seconds) {}
  LineLimit() = default;

  // Shortens the next piece of the text to what is within the limits, `seconds` after the first token.
  void cut(std::string& text, double seconds);

  void lift_time_limit() { most_seconds_ = 0; }

  bool reached() const { return reached_; }

 private:
  int least_indent_ = 0;
  double most_seconds_ = 0;
  std::optional<int> indent_;  // while a line after the first has only spaces and tabs
  bool reached_ = false;
};

}  // namespace scoria
