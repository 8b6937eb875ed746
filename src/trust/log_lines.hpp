// The lines of an audit log, in either direction. A reader sees the log as long as it was when it began.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace scoria::trust {

struct LogLine {
  // Without its line break, LF or CRLF, and without the file's byte-order mark. Of a line that is too long for a
  // record, only a part that is still too long.
  std::string text;
  std::uint64_t start = 0;
  std::uint64_t end = 0;  // past its line break
  bool has_break = true;

  bool is_torn() const;
};

class LogFile {
 protected:
  explicit LogFile(const std::filesystem::path& path);

  // Fewer bytes where the log ends. They are valid until the next call.
  std::string_view read(std::uint64_t position, std::size_t bytes);
  LogLine line(std::uint64_t start, std::uint64_t end);
  std::uint64_t size() const { return size_; }

 private:
  File file_;
  std::uint64_t size_ = 0;
  std::string window_;  // the bytes around those last read
  std::uint64_t window_start_ = 0;
};

class LinesForward : LogFile {
 public:
  explicit LinesForward(const std::filesystem::path& path) : LogFile(path) {}
  std::optional<LogLine> next();

 private:
  std::uint64_t position_ = 0;
};

class LinesBackward : LogFile {
 public:
  explicit LinesBackward(const std::filesystem::path& path) : LogFile(path) {}
  std::optional<LogLine> next();

 private:
  std::uint64_t position_ = size();
};

}  // namespace scoria::trust
