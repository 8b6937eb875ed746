#include "cli/file_argument.hpp"

#include <string_view>

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/text_file.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::cli {

std::string read_file_argument(const std::filesystem::path& path) {
  std::string text = read_text_file(path);
  std::size_t line = 1;
  for (std::string_view rest = text; !rest.empty();) {
    const Utf8Character character = first_character(rest);
    // UTF-16 without a byte-order mark shows by its NULs.
    if (character.status != Utf8Character::Status::valid || character.code == 0) {
      fail(ErrorKind::bad_file, "Line {} of {} is not UTF-8 text. Save the file as UTF-8.", line, quoted_path(path));
    }
    if (character.code == '\n') ++line;
    rest.remove_prefix(character.size);
  }
  return text;
}

}  // namespace scoria::cli
