#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <scoria/error.hpp>
#include <string_view>

namespace scoria::test {

// Whether `action` throws an Error of this kind, whose message is one line that holds all of `phrases`.
inline testing::AssertionResult fails_with(ErrorKind kind, std::initializer_list<std::string_view> phrases,
                                           const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.kind() != kind) return testing::AssertionFailure() << "another kind of error: " << message;
    if (message.find('\n') != std::string_view::npos) return testing::AssertionFailure() << "two lines: " << message;
    for (const std::string_view phrase : phrases) {
      if (message.find(phrase) == std::string_view::npos) {
        return testing::AssertionFailure() << "no '" << phrase << "' in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace scoria::test
