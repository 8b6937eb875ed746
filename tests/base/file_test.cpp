#include "base/file.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/mapped_file.hpp"
#include "base/pages.hpp"
#include "base/system.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::test {
namespace {

class OpenFile : public testing::Test {
 protected:
  File open(File::Use use) const {
    return {path_, use, [](std::string_view, std::error_code cause) { throw std::system_error(cause); }};
  }
  static std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "語🦊";
};

TEST_F(OpenFile, ReadsAndWritesBeyond32Bits) {
  constexpr std::uint64_t kFar = (std::uint64_t{1} << 32U) + 1;
  const File file = open(File::Use::write);
  file.write(kFar, bytes_of("a\n\x1A!"));
  file.write(1, bytes_of("near"));
  EXPECT_EQ(file.size(), kFar + 4);
  std::string text(8, '\0');
  text.resize(file.read(kFar, std::as_writable_bytes(std::span(text))));
  EXPECT_EQ(text, "a\n\x1A!");
  EXPECT_EQ(MappedFile(path_).text().substr(kFar), text);
}

TEST_F(OpenFile, AppendsAfterWhatOthersWroteAndForItsOwnerAlone) {
  const File first = open(File::Use::append);
  const File second = open(File::Use::append);
  first.append(bytes_of("a"));
  second.append(bytes_of("b"));
  first.append(bytes_of("c"));
  EXPECT_EQ(MappedFile(path_).text(), "abc");
  EXPECT_FALSE(is_open_to_others(path_));
}

TEST_F(OpenFile, ALockHindersOnlyOtherLocks) {
  const File other = open(File::Use::write);
  {
    const File holder = open(File::Use::write);
    ASSERT_EQ(holder.try_lock(), File::Attempt::locked);
    EXPECT_EQ(other.try_lock(), File::Attempt::held_by_another);
    EXPECT_TRUE(open(File::Use::read).is_locked_by_another());
    other.write(0, bytes_of("free"));
    EXPECT_EQ(MappedFile(path_).text(), "free");
  }
  EXPECT_FALSE(other.is_locked_by_another());
}

TEST_F(OpenFile, CanBeMovedAndKnowsIt) {
  const File file = open(File::Use::write);
  EXPECT_TRUE(file.is_at(path_));
  std::filesystem::rename(path_, folder_.path() / "moved");
  const File successor = open(File::Use::write);
  EXPECT_FALSE(file.is_at(path_));
  EXPECT_TRUE(file.is_at(folder_.path() / "moved"));
}

TEST(Pages, ZerosHaveAddressesOfTheirOwn) {
  constexpr std::size_t kBytes = 1 << 20;
  const std::array maps{map_zeros(kBytes), map_zeros(kBytes), map_zeros(2 * kBytes)};
  EXPECT_NE(maps[0], maps[1]);
  for (void* address : maps) {
    ASSERT_NE(address, nullptr);
    EXPECT_EQ(std::ranges::count(std::span(static_cast<const char*>(address), kBytes), '\0'), kBytes);
    unmap_zeros(address, address == maps[2] ? 2 * kBytes : kBytes);
  }
}

TEST(Environment, HoldsAnyCharacter) {
  set_scoria_home("é語🦊");
  EXPECT_EQ(environment_variable("SCORIA_HOME"), "é語🦊");
  set_scoria_home("");
  EXPECT_EQ(environment_variable("SCORIA_HOME"), std::nullopt);
}

}  // namespace
}  // namespace scoria::test
