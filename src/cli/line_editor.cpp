#include "cli/line_editor.hpp"

#include <histedit.h>
#include <langinfo.h>

#include <cerrno>
#include <clocale>
#include <new>
#include <string_view>

#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

constexpr int kHistoryLines = 1000;

const char* prompt(EditLine* /*editor*/) {
  return "> ";
}

// libedit drops what the locale cannot spell, and models read UTF-8.
EditLine* open_in_utf8() {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("scoria", stdin, stderr, stderr);
}

}  // namespace

LineEditor::LineEditor() : history_(history_init(), history_end), editor_(open_in_utf8(), el_end) {
  if (!history_ || !editor_) throw std::bad_alloc();
  HistEvent event{};
  history(history_.get(), &event, H_SETSIZE, kHistoryLines);
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_PROMPT, prompt);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);  // restores the terminal when a signal ends or suspends the program
}

std::optional<std::string> LineEditor::read_line() {
  int count = 0;
  const char* typed = el_gets(editor_.get(), &count);
  if (typed == nullptr) {
    const bool interrupted = count < 0 && errno == EINTR;
    print_remark("");
    return interrupted ? std::optional<std::string>("") : std::nullopt;
  }
  std::string line = typed;
  if (line.ends_with('\n')) line.pop_back();
  HistEvent event{};
  if (!line.empty()) history(history_.get(), &event, H_ENTER, line.c_str());
  return line;
}

}  // namespace scoria::cli
