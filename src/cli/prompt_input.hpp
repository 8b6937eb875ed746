// Prompts as they reach a command, which is often from a file that some editor has saved.
#pragma once

#include <string>
#include <string_view>

namespace scoria::cli {

// All of standard input, as it would be typed. Warns of bytes that are not text.
std::string read_prompt();

// For an argument such as "$(cat FILE)": drops a byte-order mark, and the CR of each CRLF and of the last line.
std::string without_file_marks(std::string_view argument);

// The same, with the warning. `origin` names the argument.
std::string prompt_argument(std::string_view argument, std::string_view origin);

}  // namespace scoria::cli
