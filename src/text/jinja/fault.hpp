#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace scoria::jinja {

// What went wrong, but not where. Template adds the line and the remedy, and throws an Error in its place.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The template called raise_exception(). The text is its message, in quotes.
class Refusal : public Fault {
 public:
  using Fault::Fault;
};

class SyntaxFault : public Fault {
 public:
  SyntaxFault(int line, const std::string& cause) : Fault(cause), line_(line) {}

  int line() const { return line_; }

 private:
  int line_;
};

template <typename... Args>
[[noreturn]] void fault(fmt::format_string<Args...> format, Args&&... args) {
  throw Fault(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace scoria::jinja
