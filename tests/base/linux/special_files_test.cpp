#include <gtest/gtest.h>
#include <sys/stat.h>

#include "base/mapped_file.hpp"
#include "support/fails_with.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::test {
namespace {

TEST(MappedFile, NamesADanglingLinkAndDoesNotWaitForAPipe) {
  const TemporaryFolder folder;
  std::filesystem::create_symlink("gone", folder.path() / "link");
  ASSERT_EQ(mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(fails_with(ErrorKind::not_found, {"is a link"}, [&] { const MappedFile file(folder.path() / "link"); }));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"is a pipe"}, [&] { const MappedFile file(folder.path() / "pipe"); }));
}

}  // namespace
}  // namespace scoria::test
