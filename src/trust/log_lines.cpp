#include "trust/log_lines.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/math.hpp"
#include "trust/record.hpp"

namespace scoria::trust {
namespace {

constexpr std::size_t kStep = 2048;     // characters of a search for a line break
constexpr std::size_t kMargin = 32768;  // characters on each side of what is asked for

[[noreturn]] void refuse(const std::filesystem::path& path, std::error_code cause) {
  fail(cause == std::errc::no_such_file_or_directory ? ErrorKind::not_found : ErrorKind::io,
       "The audit log {} cannot be read: {}. `scoria run` and `scoria serve` write it; --log names another.",
       quoted_path(path), cause.message());
}

}  // namespace

bool LogLine::is_torn() const {
  return !has_break && !ends_as_record(text);
}

LogFile::LogFile(const std::filesystem::path& path)
    : file_(path, File::Use::read,
            [path](std::string_view /*action*/, std::error_code cause) { refuse(path, cause); }) {
  if (const File::Kind kind = file_.kind(); kind != File::Kind::regular) {
    refuse(path,
           std::make_error_code(kind == File::Kind::folder ? std::errc::is_a_directory : std::errc::not_supported));
  }
  file_bytes_ = file_.size();
  std::string start(std::min<std::uint64_t>(file_bytes_, LogEncoding::kLongestMark), '\0');
  file_.read(0, std::as_writable_bytes(std::span(start)));
  encoding_ = LogEncoding::of(start);
  size_ = ceil_div(file_bytes_ - encoding_.mark_bytes, encoding_.width);
}

std::uint64_t LogFile::offset_of(std::uint64_t position) const {
  return std::min<std::uint64_t>(encoding_.mark_bytes + (position * encoding_.width), file_bytes_);
}

std::string_view LogFile::read(std::uint64_t position, std::size_t count) {
  count = std::min<std::uint64_t>(count, size_ - position);
  if (position < window_start_ || position + count > window_start_ + window_.size()) {
    window_start_ = position - std::min<std::uint64_t>(position, kMargin);
    window_.assign(offset_of(position + count + kMargin) - offset_of(window_start_), '\0');
    // A writer may just have set a torn end aside. That end then reads as zeros, and so is still torn.
    file_.read(offset_of(window_start_), std::as_writable_bytes(std::span(window_)));
    window_ = encoding_.decoded(std::move(window_));
  }
  return std::string_view(window_).substr(position - window_start_, count);
}

std::optional<LogLine> LogFile::line(std::uint64_t start, std::uint64_t end) {
  const bool has_break = read(end - 1, 1) == "\n";
  std::string_view text = read(start, std::min<std::uint64_t>(end - start - (has_break ? 1 : 0), 2 * kMaxRecordBytes));
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (text.empty() && has_break) return std::nullopt;
  return LogLine{.text = std::string(text), .start = offset_of(start), .end = offset_of(end), .has_break = has_break};
}

std::optional<LogLine> LinesForward::next() {
  while (position_ < size()) {
    const std::uint64_t start = position_;
    for (bool has_ended = false; !has_ended && position_ < size();) {
      const std::string_view text = read(position_, kStep);
      const std::size_t line_break = text.find('\n');
      has_ended = line_break != std::string_view::npos;
      position_ += has_ended ? line_break + 1 : text.size();
    }
    ++line_number_;
    if (std::optional<LogLine> found = line(start, position_)) return found;
  }
  return std::nullopt;
}

std::optional<LogLine> LinesBackward::next() {
  while (position_ > 0) {
    const std::uint64_t end = position_--;  // past the line's own break
    for (bool has_begun = false; !has_begun && position_ > 0;) {
      const std::size_t count = std::min<std::uint64_t>(position_, kStep);
      position_ -= count;
      const std::size_t line_break = read(position_, count).rfind('\n');
      has_begun = line_break != std::string_view::npos;
      if (has_begun) position_ += line_break + 1;
    }
    if (std::optional<LogLine> found = line(position_, end)) return found;
  }
  return std::nullopt;
}

}  // namespace scoria::trust
