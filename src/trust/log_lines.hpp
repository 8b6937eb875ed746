// The lines of an audit log, in either direction, but for empty ones. A reader sees the log as long as it was when it
// began.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "trust/log_encoding.hpp"

namespace scoria::trust {

struct LogLine {
  // Without its line break, LF or CRLF, and without the file's byte-order mark. Of a line that is too long for a
  // record, only a part that is still too long.
  std::string text;
  std::uint64_t start = 0;  // in bytes of the file
  std::uint64_t end = 0;    // past its line break
  bool has_break = true;

  bool is_torn() const;
};

// Its positions count characters.
class LogFile {
 public:
  const LogEncoding& encoding() const { return encoding_; }

 protected:
  explicit LogFile(const std::filesystem::path& path);

  // Fewer where the log ends. They are valid until the next call.
  std::string_view read(std::uint64_t position, std::size_t count);
  // Nothing for an empty one.
  std::optional<LogLine> line(std::uint64_t start, std::uint64_t end);
  std::uint64_t size() const { return size_; }

 private:
  std::uint64_t offset_of(std::uint64_t position) const;

  File file_;
  std::uint64_t file_bytes_ = 0;
  LogEncoding encoding_;
  std::uint64_t size_ = 0;
  std::string window_;  // the characters around those last read
  std::uint64_t window_start_ = 0;
};

class LinesForward : public LogFile {
 public:
  explicit LinesForward(const std::filesystem::path& path) : LogFile(path) {}
  std::optional<LogLine> next();

  // Of the line that next() gave last, as an editor shows it.
  std::uint64_t line_number() const { return line_number_; }

 private:
  std::uint64_t position_ = 0;
  std::uint64_t line_number_ = 0;
};

class LinesBackward : public LogFile {
 public:
  explicit LinesBackward(const std::filesystem::path& path) : LogFile(path) {}
  std::optional<LogLine> next();

 private:
  std::uint64_t position_ = size();
};

}  // namespace scoria::trust
