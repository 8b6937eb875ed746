#include "trust/log_lines.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "trust/record.hpp"

namespace scoria::trust {
namespace {

constexpr std::size_t kStepBytes = 2048;     // of a search for a line break
constexpr std::size_t kMarginBytes = 32768;  // on each side of what is asked for
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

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
  size_ = file_.size();
}

std::string_view LogFile::read(std::uint64_t position, std::size_t bytes) {
  bytes = std::min<std::uint64_t>(bytes, size_ - position);
  if (position < window_start_ || position + bytes > window_start_ + window_.size()) {
    window_start_ = position - std::min<std::uint64_t>(position, kMarginBytes);
    window_.assign(std::min<std::uint64_t>(size_, position + bytes + kMarginBytes) - window_start_, '\0');
    // A writer may just have set a torn end aside. That end then reads as zeros, and so is still torn.
    file_.read(window_start_, std::as_writable_bytes(std::span(window_)));
  }
  return std::string_view(window_).substr(position - window_start_, bytes);
}

LogLine LogFile::line(std::uint64_t start, std::uint64_t end) {
  const bool has_break = read(end - 1, 1) == "\n";
  std::string_view text = read(start, std::min<std::uint64_t>(end - start - (has_break ? 1 : 0), 2 * kMaxRecordBytes));
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (start == 0 && text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return {.text = std::string(text), .start = start, .end = end, .has_break = has_break};
}

std::optional<LogLine> LinesForward::next() {
  if (position_ == size()) return std::nullopt;
  const std::uint64_t start = position_;
  for (bool has_ended = false; !has_ended && position_ < size();) {
    const std::string_view bytes = read(position_, kStepBytes);
    const std::size_t line_break = bytes.find('\n');
    has_ended = line_break != std::string_view::npos;
    position_ += has_ended ? line_break + 1 : bytes.size();
  }
  return line(start, position_);
}

std::optional<LogLine> LinesBackward::next() {
  if (position_ == 0) return std::nullopt;
  const std::uint64_t end = position_--;  // past the line's own break
  for (bool has_begun = false; !has_begun && position_ > 0;) {
    const std::size_t count = std::min<std::uint64_t>(position_, kStepBytes);
    position_ -= count;
    const std::size_t line_break = read(position_, count).rfind('\n');
    has_begun = line_break != std::string_view::npos;
    if (has_begun) position_ += line_break + 1;
  }
  return line(position_, end);
}

}  // namespace scoria::trust
