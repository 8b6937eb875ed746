#include "cli/file_argument.hpp"

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/text_file.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::cli {

std::optional<std::size_t> first_line_not_in_utf8(std::string_view text) {
  for (std::size_t line = 1; !text.empty();) {
    const Utf8Character character = first_character(text);
    if (character.status != Utf8Character::Status::valid || character.code == 0) return line;
    if (character.code == '\n') ++line;
    text.remove_prefix(character.size);
  }
  return std::nullopt;
}

std::string read_file_argument(const std::filesystem::path& path) {
  std::string text = read_text_file(path);
  if (const std::optional<std::size_t> line = first_line_not_in_utf8(text)) {
    fail(ErrorKind::bad_file, "Line {} of {} is not UTF-8 text. Save the file as UTF-8.", *line, quoted_path(path));
  }
  return text;
}

}  // namespace scoria::cli
