#include "cli/line_editor.hpp"

#include <histedit.h>
#include <langinfo.h>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <new>
#include <string_view>

#include "base/system.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {
namespace {

constexpr int kHistoryLines = 1000;

// In bracketed-paste mode a terminal puts marks around pasted text, so that its line ends differ from Enter.
constexpr const char* kPasteBegin = "\\e[200~";  // as libedit spells keys
constexpr std::wstring_view kPasteEnd = L"\x1B[201~";
constexpr const char* kStopMarkingPastes = "\x1B[?2004l";
constexpr int kUnseen = '\1';  // encloses the part of a prompt that takes no room

bool can_mark_pastes() {
  return is_terminal(stderr) && environment_variable("TERM").value_or("dumb") != "dumb";
}

// Each prompt turns the mode on, since a shell turns it off while the program is suspended.
const char* prompt(EditLine* /*editor*/) {
  return can_mark_pastes() ? "\1\x1B[?2004h\1> " : "> ";
}

// A line may end in CR, LF or both, and libedit has the terminal swap the two.
std::wstring with_plain_line_ends(std::wstring_view text) {
  std::wstring plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    plain += text[i] == L'\r' ? L'\n' : text[i];
    if (const std::wstring_view pair = text.substr(i, 2); pair == L"\r\n" || pair == L"\n\r") ++i;
  }
  return plain;
}

unsigned char insert_paste(EditLine* editor, wint_t /*key*/) {
  std::wstring pasted;
  for (wchar_t c = 0; !pasted.ends_with(kPasteEnd); pasted += c) {
    if (el_wgetc(editor, &c) != 1) return CC_ERROR;
  }
  pasted.resize(pasted.size() - kPasteEnd.size());
  el_winsertstr(editor, with_plain_line_ends(pasted).c_str());
  return CC_REFRESH;
}

// libedit drops what the locale cannot spell, and models read UTF-8.
EditLine* open_in_utf8() {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("scoria", stdin, stderr, stderr);
}

}  // namespace

struct LineEditor::State {
  std::unique_ptr<History, void (*)(History*)> lines{history_init(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor{open_in_utf8(), el_end};
};

LineEditor::LineEditor() : state_(std::make_unique<State>()) {
  History* const lines = state_->lines.get();
  EditLine* const editor = state_->editor.get();
  if (lines == nullptr || editor == nullptr) throw std::bad_alloc();
  HistEvent event{};
  history(lines, &event, H_SETSIZE, kHistoryLines);
  el_set(editor, EL_HIST, history, lines);
  el_set(editor, EL_PROMPT_ESC, prompt, kUnseen);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);  // restores the terminal when a signal ends or suspends the program
  el_wset(editor, EL_ADDFN, L"insert-paste", L"Insert pasted text", insert_paste);
  el_set(editor, EL_BIND, kPasteBegin, "insert-paste", nullptr);
}

LineEditor::~LineEditor() {
  if (can_mark_pastes()) std::fputs(kStopMarkingPastes, stderr);
}

std::optional<std::string> LineEditor::read_line() {
  int count = 0;
  const char* typed = el_gets(state_->editor.get(), &count);
  if (typed == nullptr) {
    const bool interrupted = count < 0 && errno == EINTR;
    print_remark("");
    return interrupted ? std::optional<std::string>("") : std::nullopt;
  }
  std::string line = typed;
  while (line.ends_with('\n')) line.pop_back();
  HistEvent event{};
  if (!line.empty()) history(state_->lines.get(), &event, H_ENTER, line.c_str());
  return line;
}

}  // namespace scoria::cli
