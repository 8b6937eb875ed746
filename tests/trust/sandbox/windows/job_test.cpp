#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/log.hpp"
#include "base/pages.hpp"
#include "base/windows/api.hpp"
#include "trust/sandbox.hpp"

namespace scoria::trust {
namespace {

using testing::HasSubstr;

bool can_run_a_program() {
  std::wstring command = L"cmd.exe /c exit";
  STARTUPINFOW start{.cb = sizeof(STARTUPINFOW)};
  PROCESS_INFORMATION child{};
  if (CreateProcessW(nullptr, command.data(), nullptr, nullptr, FALSE, 0, nullptr, nullptr, &start, &child) == FALSE) {
    return false;
  }
  const windows::Handle process(child.hProcess);
  const windows::Handle thread(child.hThread);
  return WaitForSingleObject(process.get(), INFINITE) == WAIT_OBJECT_0;
}

// The only test of its program, since no process can leave a job.
TEST(JobObject, HoldsTheProcessAndReportsOnlyWhatIsEnforced) {
  constexpr std::uint64_t kCap = 200'000'000;
  std::string log;
  set_log_sink([&](LogLevel, std::string_view line) { log += line; });
  ASSERT_TRUE(can_run_a_program());
  const SandboxState state = enter_sandbox({.memory_cap = kCap});
  set_log_sink({});

  BOOL is_in_job = FALSE;
  IsProcessInJob(GetCurrentProcess(), nullptr, &is_in_job);
  EXPECT_TRUE(is_in_job);
  EXPECT_EQ(state.programs, !can_run_a_program());
  EXPECT_EQ(state.memory_cap.has_value(), allocate_pages(2 * kCap, false) == nullptr);
  EXPECT_FALSE(state.connections || state.reads || state.writes);
  EXPECT_THAT(log, HasSubstr("connections, reads and writes are not enforced"));
  EXPECT_EQ(log.find("limit on programs is not enforced") == std::string::npos, state.programs);
  EXPECT_EQ(log.find("memory cap is not enforced") == std::string::npos, state.memory_cap.has_value());
}

}  // namespace
}  // namespace scoria::trust
