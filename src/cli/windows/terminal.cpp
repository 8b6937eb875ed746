#include "cli/terminal.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/windows/api.hpp"
#include "cli/windows/console.hpp"

namespace scoria::cli {
namespace {

constexpr wchar_t kCtrlD = 4;
constexpr wchar_t kCtrlZ = 26;

UINT former_code_page = 0;
std::optional<DWORD> former_mode;  // of stderr

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

BOOL WINAPI restore_before_exit(DWORD /*event*/) {
  restore_console();
  return FALSE;
}

}  // namespace

void prepare_streams() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  std::setvbuf(stderr, nullptr, _IONBF, 0);  // into a pipe or a file it would be buffered
  former_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  if (DWORD mode = 0; GetConsoleMode(handle_of(stderr), &mode) != FALSE) {
    former_mode = mode;
    SetConsoleMode(handle_of(stderr), mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  std::atexit(restore_console);
  SetConsoleCtrlHandler(restore_before_exit, TRUE);  // the handlers that come later are asked first
}

void restore_console() {
  if (former_code_page != 0) SetConsoleOutputCP(former_code_page);
  if (former_mode) SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), *former_mode);
}

// _isatty() would take NUL for one too.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != FALSE;
}

bool has_piped_input() {
  HANDLE input = handle_of(stdin);
  if (GetFileType(input) == FILE_TYPE_DISK) return _eof(_fileno(stdin)) == 0;
  DWORD waiting = 0;
  return PeekNamedPipe(input, nullptr, 0, nullptr, &waiting, nullptr) != FALSE && waiting > 0;
}

std::size_t terminal_width() {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(handle_of(stderr), &screen) == FALSE) return 0;
  return static_cast<std::size_t>(screen.srWindow.Right - screen.srWindow.Left) + 1;
}

std::optional<std::string> read_console_line() {
  CONSOLE_READCONSOLE_CONTROL control{.nLength = sizeof(CONSOLE_READCONSOLE_CONTROL), .dwCtrlWakeupMask = 1U << kCtrlD};
  std::wstring line;
  while (!line.ends_with(L'\n') && line.find(kCtrlD) == std::wstring::npos) {
    std::array<wchar_t, 16384> typed{};  // which is also the longest line that the console takes
    DWORD count = 0;
    const bool is_read = ReadConsoleW(handle_of(stdin), typed.data(), typed.size(), &count, &control) != FALSE;
    if (!is_read && GetLastError() != ERROR_OPERATION_ABORTED) return std::nullopt;
    if (count == 0) return "";
    line.append(typed.data(), count);
  }
  if (line.front() == kCtrlD || line.front() == kCtrlZ) return std::nullopt;
  line.resize(line.find_first_of(std::wstring{kCtrlD, L'\r', L'\n'}));
  return windows::narrow(line) + '\n';
}

std::string read_console_to_end() {
  std::string text;
  while (const std::optional<std::string> line = read_console_line()) text += *line;
  return text;
}

bool write_to_console(std::FILE* stream, std::string_view text) {
  const std::wstring wide = windows::widen(text);
  DWORD written = 0;
  return wide.empty() ||
         WriteConsoleW(handle_of(stream), wide.data(), static_cast<DWORD>(wide.size()), &written, nullptr) != FALSE;
}

bool has_typed_ahead() {
  std::array<INPUT_RECORD, 16> events{};
  DWORD count = 0;
  PeekConsoleInputW(handle_of(stdin), events.data(), events.size(), &count);
  return std::ranges::any_of(events, [](const INPUT_RECORD& event) {
    return event.EventType == KEY_EVENT && event.Event.KeyEvent.bKeyDown != FALSE &&
           event.Event.KeyEvent.uChar.UnicodeChar >= L'\t';
  });
}

}  // namespace scoria::cli
