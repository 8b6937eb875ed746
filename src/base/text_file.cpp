#include "base/text_file.hpp"

#include "base/byte_order_mark.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/file_watch.hpp"
#include "base/mapped_file.hpp"
#include "base/utf8.hpp"

namespace scoria {
namespace {

using namespace std::string_view_literals;

std::string from_utf16(std::string_view bytes, bool big_endian, std::string_view origin) {
  const auto broken = [&] {
    fail(ErrorKind::bad_file, "{} is UTF-16 text with a broken character. Save it as UTF-8.", origin);
  };
  const auto next_unit = [&] {
    if (bytes.size() < 2) broken();
    const char32_t first = static_cast<unsigned char>(bytes[0]);
    const char32_t second = static_cast<unsigned char>(bytes[1]);
    bytes.remove_prefix(2);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  while (!bytes.empty()) {
    char32_t point = next_unit();
    if (point >= 0xD800 && point < 0xE000) {
      const char32_t low = next_unit();
      if (point >= 0xDC00 || low < 0xDC00 || low >= 0xE000) broken();
      point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00);
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, std::string_view origin) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    fail(ErrorKind::bad_file, "{} is UTF-32 text. Save it as UTF-8.", origin);
  }
  if (bytes.starts_with(kUtf16LittleEndianMark)) return from_utf16(bytes.substr(2), false, origin);
  if (bytes.starts_with(kUtf16BigEndianMark)) return from_utf16(bytes.substr(2), true, origin);
  if (bytes.starts_with(kUtf8Mark)) bytes.remove_prefix(kUtf8Mark.size());
  return std::string(bytes);
}

std::string as_typed(std::string_view text) {
  std::string typed;
  for (const char c : text) {
    if (c == '\n' && typed.ends_with('\r')) typed.pop_back();
    typed += c;
  }
  if (typed.ends_with('\n')) typed.pop_back();
  return typed;
}

std::string read_undecoded_text_file(const std::filesystem::path& path) {
  const MappedFile file(path);
  if (file.text().size() > kMaxTextFileBytes) {
    fail(ErrorKind::bad_file, "{} has {}, and a text file may have {}. Check that it is the right file.",
         quoted_path(path), human_size(file.text().size()), human_size(kMaxTextFileBytes));
  }
  std::string text(file.text());
  FileWatch(file.bytes()).check();
  return text;
}

std::string read_text_file(const std::filesystem::path& path) {
  return decode_text(read_undecoded_text_file(path), quoted_path(path));
}

}  // namespace scoria
