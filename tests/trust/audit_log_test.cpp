#include "trust/audit_log.hpp"

#include <gtest/gtest.h>

#include <future>

#include "base/mapped_file.hpp"
#include "support/fails_with.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"
#include "trust/audit_reader.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

std::string joined(const Lines& lines, std::string_view line_break = "\n") {
  std::string text;
  for (const std::string& line : lines) text.append(line).append(line_break);
  return text;
}

std::string in_utf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

class AuditLogTest : public testing::Test {
 protected:
  AuditLog open(std::string_view key = "key.json") const {
    return AuditLog(path_, DeviceKey::load_or_make(folder_.path() / key));
  }

  Lines append(int count) const {
    AuditLog log = open();
    Lines lines;
    while (std::ssize(lines) < count) lines.push_back(log.append(make_record_id(), {{"note", "é"}}).line);
    return lines;
  }

  void overwrite(std::string_view text) const { folder_.write("audit.jsonl", text); }
  std::string contents() const { return std::string(MappedFile(path_).text()); }

  Chain verify(const std::optional<Digest>& head = {}) const {
    return verify_chain(path_, [](const Bytes& /*key*/) {}, head);
  }

  testing::AssertionResult fails_at(std::size_t line) const {
    return test::fails_with(ErrorKind::bad_file, {"Line " + std::to_string(line) + " of"}, [&] { verify(); });
  }

  test::TemporaryFolder folder_;
  fs::path path_ = folder_.path() / "audit.jsonl";
};

TEST_F(AuditLogTest, AnyChangedByteIsFoundInItsLine) {
  const Lines lines = append(3);
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (std::size_t place = 0; place < lines[line].size(); ++place) {
      Lines edited = lines;
      edited[line][place] ^= place % 2 == 0 ? 1 : ' ';  // the latter changes a letter's case
      overwrite(joined(edited));
      ASSERT_TRUE(fails_at(line + 1)) << edited[line];
    }
  }
}

TEST_F(AuditLogTest, DroppedSwappedAndRepeatedRecordsAreFound) {
  const Lines lines = append(5);
  for (std::size_t first = 0; first + 1 < lines.size(); ++first) {
    Lines edited = lines;
    edited.erase(edited.begin() + static_cast<std::ptrdiff_t>(first));
    overwrite(joined(edited));
    EXPECT_TRUE(fails_at(first + 1));

    for (std::size_t second = first + 1; second < lines.size(); ++second) {
      edited = lines;
      std::swap(edited[first], edited[second]);
      overwrite(joined(edited));
      EXPECT_TRUE(fails_at(first + 1));
      edited = lines;
      edited[second] = edited[first];
      overwrite(joined(edited));
      EXPECT_TRUE(fails_at(second + 1));
    }
  }
}

TEST_F(AuditLogTest, ASavedHeadShowsALogThatWasCutOff) {
  Lines lines = append(3);
  const std::optional<Digest> head = verify().head;
  append(2);
  EXPECT_EQ(verify(head).records, 5);
  for (lines.pop_back(); true; lines.pop_back()) {
    overwrite(joined(lines));
    EXPECT_TRUE(test::fails_with(ErrorKind::bad_file, {"cut off"}, [&] { verify(head); }));
    if (lines.empty()) break;
  }
}

TEST_F(AuditLogTest, AnotherKeyCannotContinueIt) {
  AuditLog other = open("other.json");
  Lines lines = append(2);
  EXPECT_TRUE(test::fails_with(ErrorKind::bad_file, {"another key"}, [&] { open("other.json"); }));
  EXPECT_TRUE(test::fails_with(ErrorKind::bad_file, {"another key"}, [&] { other.append("id", Json::object()); }));
  EXPECT_EQ(contents(), joined(lines));

  const DeviceKey key = DeviceKey::load_or_make(folder_.path() / "other.json");
  const std::string id = Record(lines[0], "It").id;
  EXPECT_TRUE(test::fails_with(ErrorKind::not_found, {"its salt"}, [&] { find_receipt(path_, id, key); }));
  lines.push_back(sign_record("id", line_hash(lines[1]), Json::object(), key.signing_key(Scheme::ed25519)));
  overwrite(joined(lines));
  EXPECT_TRUE(fails_at(3));
}

TEST_F(AuditLogTest, ATornLineIsSetAsideAndNoted) {
  const Lines lines = append(2);
  for (const std::string& torn :
       {lines[1].substr(0, 1), lines[1].substr(0, lines[1].size() - 1), std::string(300'000, '\0')}) {
    for (const std::string& before : {std::string(), lines[0] + '\n'}) {
      fs::remove(folder_.path() / "audit.jsonl.torn");
      overwrite(before + torn);
      EXPECT_EQ(verify().torn_bytes, torn.size());
      EXPECT_EQ(last_lines(path_, 9).size(), before.empty() ? 0 : 1);

      const Lines added = append(2);
      EXPECT_EQ(contents(), before + joined(added));
      EXPECT_EQ(verify().torn_bytes, 0);
      EXPECT_EQ(MappedFile(folder_.path() / "audit.jsonl.torn").text(), torn + '\n');
      EXPECT_EQ(Json::parse(added[0])["torn_bytes"], torn.size());
      EXPECT_FALSE(Json::parse(added[1]).contains("torn_bytes"));
    }
  }
}

TEST_F(AuditLogTest, GoesOnAsAnEditorHasSavedIt) {
  const Lines lines = append(2);
  for (const std::string& saved : {"\xEF\xBB\xBF" + joined(lines, "\r\n"), lines[0] + '\n' + lines[1],
                                   '\n' + joined(lines, "\n\r\n"), in_utf16(joined(lines, "\r\n"))}) {
    overwrite(saved);
    EXPECT_EQ(last_lines(path_, 9), lines);
    append(1);
    EXPECT_EQ(verify().records, 3);
  }
}

TEST_F(AuditLogTest, CountsEmptyLinesInItsMessages) {
  const Lines lines = append(2);
  overwrite(joined({lines[0], "", lines[0]}));
  EXPECT_TRUE(fails_at(3));
}

TEST_F(AuditLogTest, SetsAsideHalfACharacterOfUtf16) {
  const Lines lines = append(2);
  const std::string saved = in_utf16(joined(lines));
  overwrite(saved.substr(0, saved.size() - 1));
  const Lines added = append(1);
  EXPECT_EQ(contents(), in_utf16(joined({lines[0], added[0]})));
  EXPECT_EQ(verify().records, 2);
}

TEST_F(AuditLogTest, WritesNoRecordThatIsTooLongToRead) {
  const Json fields{{"recipe", std::string(kMaxRecordBytes, 'a')}};
  EXPECT_TRUE(test::fails_with(ErrorKind::unsupported, {"65536 bytes"}, [&] { open().append("id", fields); }));
  EXPECT_EQ(contents(), "");
}

TEST_F(AuditLogTest, ManyWritersMakeOneChainInWhichEachRecordIsFound) {
  std::vector<std::future<Lines>> writers(4);
  for (auto& writer : writers) writer = std::async(std::launch::async, [&] { return append(300); });
  Lines firsts;
  for (auto& writer : writers) firsts.push_back(writer.get().front());
  EXPECT_EQ(verify().records, 1200);
  EXPECT_EQ(joined(last_lines(path_, 2000)), contents());

  const DeviceKey key = DeviceKey::load_or_make(folder_.path() / "key.json");
  for (const std::string& line : firsts) {
    const std::string id = Record(line, "It").id;
    EXPECT_EQ(find_receipt(path_, id, key).value().line, line);
    EXPECT_FALSE(find_receipt(path_, id.substr(0, 31), key));
  }
}

TEST_F(AuditLogTest, StartsAnewOnceItIsMovedAway) {
  AuditLog log = open();
  log.append("old", Json::object());
  fs::rename(path_, folder_.path() / "old.jsonl");
  const std::string line = log.append("new", Json::object()).line;
  EXPECT_EQ(contents(), line + '\n');
  EXPECT_EQ(verify().records, 1);
}

TEST_F(AuditLogTest, EveryChainHoldsIfItIsMovedAwayUnderManyWriters) {
  std::vector<std::future<Lines>> writers(4);
  for (auto& writer : writers) writer = std::async(std::launch::async, [&] { return append(200); });
  std::vector<fs::path> logs;
  for (const auto& writer : writers) {
    while (writer.wait_for(std::chrono::milliseconds(1)) == std::future_status::timeout) {
      const fs::path moved = folder_.path() / std::to_string(logs.size());
      std::error_code not_made_yet;
      fs::rename(path_, moved, not_made_yet);
      if (!not_made_yet) logs.push_back(moved);
    }
  }
  for (auto& writer : writers) writer.get();
  std::uint64_t records = fs::exists(path_) ? verify().records : 0;
  for (const fs::path& log : logs) records += verify_chain(log, [](const Bytes& /*key*/) {}, {}).records;
  EXPECT_EQ(records, 800);
}

// The hole takes no room, but would take hours to read.
TEST_F(AuditLogTest, ReadsOnlyTheEndOfALongLog) {
  if (kIsWindows) GTEST_SKIP() << "files have no holes there by default";
  const Lines lines = append(1);
  fs::resize_file(path_, std::uint64_t{1} << 40U);
  PrivateFile(path_).append('\n' + joined(lines));
  const Lines added = append(1);
  EXPECT_EQ(Record(added[0], "It").previous, line_hash(lines[0]));
  EXPECT_EQ(last_lines(path_, 2), (Lines{lines[0], added[0]}));
}

TEST_F(AuditLogTest, RefusesADeviceThatWouldSwallowRecords) {
  if (!test::kHasLinks) GTEST_SKIP() << "it takes a symbolic link";
  fs::create_symlink("/dev/null", path_);
  EXPECT_TRUE(test::fails_with(ErrorKind::io, {"not a file"}, [&] { open(); }));
}

}  // namespace
}  // namespace scoria::trust
