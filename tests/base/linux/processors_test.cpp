#include "base/processors.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <array>
#include <thread>

#include "support/temporary_folder.hpp"

namespace scoria {
namespace {

class Sys : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((folder_.path() / name).parent_path());
    folder_.write(name, text);
  }

  test::TemporaryFolder folder_;
};

TEST_F(Sys, CountsTheProcessorsOfACoreOnce) {
  for (int processor = 0; const char* siblings : {"0,2\n", "1,3\n", "0,2\n", "1,3\n", "4-5\n", "4-5\n"}) {
    write("devices/system/cpu/cpu" + std::to_string(processor++) + "/topology/thread_siblings_list", siblings);
  }
  EXPECT_EQ(count_cores(std::array{0, 1, 2, 3, 4, 5}, folder_.path()), 3);
  EXPECT_EQ(count_cores(std::array{0, 2}, folder_.path()), 1);
  EXPECT_EQ(count_cores(std::array{2, 3, 6, 7}, folder_.path()), 4);
}

TEST_F(Sys, ReadsTheQuotaOfEitherVersionOfCgroups) {
  EXPECT_EQ(processor_quota(folder_.path()), std::nullopt);
  write("fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(processor_quota(folder_.path()), std::nullopt);
  write("fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
  EXPECT_EQ(processor_quota(folder_.path()), 4);
  write("fs/cgroup/cpu.max", "250000 100000\n");
  EXPECT_EQ(processor_quota(folder_.path()), 2);
  write("fs/cgroup/cpu.max", "50000 100000\n");
  EXPECT_EQ(processor_quota(folder_.path()), 1);
}

TEST(Processors, FollowTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_threads(), 1);
    EXPECT_EQ(available_cores(), 1);
  }).join();
}

}  // namespace
}  // namespace scoria
