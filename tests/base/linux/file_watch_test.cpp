#include "base/file_watch.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "base/mapped_file.hpp"
#include "support/fails_with.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::test {
namespace {

namespace fs = std::filesystem;

class WatchedFile : public testing::Test {
 protected:
  static constexpr std::size_t kBytes = 1 << 20;

  fs::path write_aged() const {
    fs::path path = folder_.write("weights", std::string(kBytes, 'w'));
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));  // clocks of files are coarse
    return path;
  }

  TemporaryFolder folder_;
  MappedFile file_{write_aged()};
  FileWatch watch_{file_.bytes().last(1)};
};

TEST_F(WatchedFile, ReadsAsZerosOnceCutAndIsNotTrustedAgain) {
  const fs::file_time_type written = fs::last_write_time(file_.path());
  fs::resize_file(file_.path(), 10);
  EXPECT_EQ(std::ranges::count(file_.text().substr(kBytes / 2), '\0'), kBytes / 2);
  fs::resize_file(file_.path(), kBytes);
  fs::last_write_time(file_.path(), written);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"weights", "was cut"}, [&] { watch_.check(); }));
}

TEST_F(WatchedFile, ChangesWithOneByte) {
  EXPECT_FALSE(watch_.has_changed());
  std::fstream(file_.path()).put('x');
  EXPECT_TRUE(watch_.has_changed());
}

TEST_F(WatchedFile, StaysAsItIsWhenAnotherTakesItsName) {
  fs::permissions(file_.path(), fs::perms::owner_read);
  fs::rename(folder_.write("newer", "n"), file_.path());
  EXPECT_FALSE(watch_.has_changed());
  EXPECT_EQ(file_.text().back(), 'w');
}

TEST_F(WatchedFile, LeavesOtherBusErrorsFatal) {
  const auto read_past_an_end = [] {
    return *static_cast<const volatile char*>(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, fileno(std::tmpfile()), 0));
  };
  EXPECT_DEATH(read_past_an_end(), "");
}

}  // namespace
}  // namespace scoria::test
