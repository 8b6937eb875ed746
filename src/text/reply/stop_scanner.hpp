#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace scoria {

// Ends a text before the first stop string to be complete in it, wherever its pieces divide it.
class StopScanner {
 public:
  // An empty string never matches.
  explicit StopScanner(std::vector<std::string> stops);
  StopScanner() = default;

  // The text that can no longer be part of a stop string. Nothing once stopped().
  std::string push(std::string text);

  // What push() has held back.
  std::string flush() { return std::exchange(held_, {}); }

  // A control token gives no text, but its name may be a stop string.
  void push_control(std::string_view name);

  bool stopped() const { return !found_.empty(); }
  const std::string& found() const { return found_; }

 private:
  std::vector<std::string> stops_;  // the longest first
  std::string held_;
  std::string found_;
};

}  // namespace scoria
