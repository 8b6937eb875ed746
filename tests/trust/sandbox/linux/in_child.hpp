#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>

namespace scoria::test {

// A sandbox cannot be left, so each is entered in a process of its own. Returns what `body` does, from 0 to 255.
inline int result_in_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const int result = [&]() noexcept { return body(); }();
    std::fflush(nullptr);
    _exit(result);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFEXITED(status)) << "signal " << WTERMSIG(status);
  return WEXITSTATUS(status);
}

// The child prints its own failures.
inline void check_in_child(const std::function<void()>& checks) {
  EXPECT_FALSE(result_in_child([&] {
    checks();
    return testing::Test::HasFailure();
  }));
}

// As the kernel tells it; 0 for none.
inline int landlock_abi() {
  constexpr long kCreateRuleset = 444;
  return std::max(0, static_cast<int>(syscall(kCreateRuleset, nullptr, 0, 1)));
}

}  // namespace scoria::test
