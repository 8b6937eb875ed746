#include "cli/prompt_input.hpp"

#include "base/byte_order_mark.hpp"
#include "base/log.hpp"
#include "base/text_file.hpp"
#include "cli/file_argument.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

// No error, since a log with a few stray bytes is a fair prompt.
std::string checked(std::string text, std::string_view origin) {
  if (const std::optional<std::size_t> line = first_line_not_in_utf8(text)) {
    log_warning("Line {} of {} is not UTF-8 text, so the model will not see it as written. Save it as UTF-8.", *line,
                origin);
  }
  return text;
}

}  // namespace

std::string read_prompt() {
  return checked(as_typed(decode_text(read_standard_input(), "Standard input")), "standard input");
}

std::string without_file_marks(std::string_view argument) {
  if (argument.starts_with(kUtf8Mark)) argument.remove_prefix(kUtf8Mark.size());
  return as_typed(std::string(argument) + '\n');  // which a shell has cut off
}

std::string prompt_argument(std::string_view argument, std::string_view origin) {
  return checked(without_file_marks(argument), origin);
}

}  // namespace scoria::cli
