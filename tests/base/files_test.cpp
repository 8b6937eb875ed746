#include <gtest/gtest.h>

#include "base/mapped_file.hpp"
#include "base/text_file.hpp"
#include "support/fails_with.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::test {
namespace {

using namespace std::string_view_literals;

TEST(MappedFile, GivesTheBytes) {
  const TemporaryFolder folder;
  EXPECT_EQ(MappedFile(folder.write("a", "x\0y"sv)).text(), "x\0y"sv);
  EXPECT_TRUE(MappedFile(folder.write("empty", "")).bytes().empty());
}

TEST(MappedFile, SaysWhyItCannotOpen) {
  const TemporaryFolder folder;
  const auto open = [&](const char* name) { return [&, name] { const MappedFile file(folder.path() / name); }; };

  EXPECT_TRUE(fails_with(ErrorKind::not_found, {"two\\nlines", "does not exist"}, open("two\nlines")));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"is a folder"}, open(".")));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"a device"}, open(kNullDevice)));
}

TEST(TextFile, EveryEncodingGivesTheSameText) {
  const TemporaryFolder folder;
  for (const std::string_view saved : {
           "aé語🦊\r\n"sv,
           "\xEF\xBB\xBF\x61é語🦊\r\n"sv,
           "\xFF\xFE\x61\0\xE9\0\x9E\x8A\x3E\xD8\x8A\xDD\r\0\n\0"sv,
           "\xFE\xFF\0a\0\xE9\x8A\x9E\xD8\x3E\xDD\x8A\0\r\0\n"sv,
       }) {
    EXPECT_EQ(read_text_file(folder.write("text", saved)), "aé語🦊\r\n");
  }
}

TEST(TextFile, RefusesBrokenUtf16AndUtf32) {
  for (const std::string_view saved :
       {"\xFF\xFEx"sv, "\xFF\xFE\x3E\xD8"sv, "\xFF\xFE\x3E\xD8x\0"sv, "\xFF\xFE\x8A\xDD\x8A\xDD"sv, "\xFF\xFE\0\0"sv}) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"Input", "Save it as UTF-8"}, [&] { decode_text(saved, "Input"); }));
  }
}

TEST(TextFile, RefusesAHugeFileUnread) {
  const TemporaryFolder folder;
  const auto path = folder.write("sparse", "");
  std::filesystem::resize_file(path, kMaxTextFileBytes + 1);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"256 MB"}, [&] { read_text_file(path); }));
}

}  // namespace
}  // namespace scoria::test
