#include "cli/line_editor.hpp"

#include <cstdio>

#include "cli/terminal.hpp"
#include "cli/windows/console.hpp"

namespace scoria::cli {

struct LineEditor::State {};  // the console keeps the history

LineEditor::LineEditor() = default;
LineEditor::~LineEditor() = default;

// The console does not mark pasted text. But nobody types so fast that keys wait behind Enter.
std::optional<std::string> LineEditor::read_line() {
  std::fputs("> ", stderr);
  std::string text;
  do {
    const std::optional<std::string> line = read_console_line();
    if (!line || line->empty()) {
      print_remark("");
      return line;
    }
    text += *line;
  } while (has_typed_ahead());
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace scoria::cli
