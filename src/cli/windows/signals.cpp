#include "cli/signals.hpp"

#include <atomic>
#include <csignal>
#include <string>

#include "base/windows/api.hpp"
#include "cli/windows/console.hpp"

namespace scoria::cli {
namespace {

std::atomic<SignalHandler> on_every_interrupt = nullptr;
std::atomic<SignalHandler> on_next_signal = nullptr;
HANDLE stop_wanted = nullptr;
std::string crash_text;

// Windows calls it on a new thread. FALSE ends the process, and so does any return once the console is closing.
BOOL WINAPI dispatch(DWORD event) {
  SignalHandler handler = on_next_signal.exchange(nullptr);
  if (handler == nullptr && event == CTRL_C_EVENT) handler = on_every_interrupt;
  if (handler == nullptr) return FALSE;
  handler(event == CTRL_C_EVENT ? SIGINT : SIGTERM);
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);  // Windows allows a few seconds
  return TRUE;
}

void listen_to_console() {
  [[maybe_unused]] static const BOOL once = SetConsoleCtrlHandler(dispatch, TRUE);
}

LONG WINAPI explain_crash(EXCEPTION_POINTERS* /*crash*/) {
  DWORD written = 0;
  WriteFile(GetStdHandle(STD_ERROR_HANDLE), crash_text.data(), static_cast<DWORD>(crash_text.size()), &written,
            nullptr);
  return EXCEPTION_EXECUTE_HANDLER;
}

}  // namespace

void handle_interrupts(SignalHandler handler) {
  on_every_interrupt = handler;
  listen_to_console();
}

void divert_signals(SignalHandler handler) {
  on_next_signal = handler;
  listen_to_console();
}

void restore_signals() {
  on_next_signal = nullptr;
}

// With the status by which a shell knows that Ctrl-C ended the program.
void end_by(int /*signal*/) {
  restore_console();
  ExitProcess(STATUS_CONTROL_C_EXIT);
}

void catch_stop_signals() {
  stop_wanted = CreateEventW(nullptr, TRUE, FALSE, nullptr);
  divert_signals([](int /*signal*/) { request_stop(); });
}

void request_stop() {
  SetEvent(stop_wanted);
}

void wait_for_stop() {
  WaitForSingleObject(stop_wanted, INFINITE);
}

void explain_crashes(std::string_view cause, std::string_view remedy) {
  crash_text = std::string(cause).append(remedy) + '\n';
  SetUnhandledExceptionFilter(explain_crash);
}

}  // namespace scoria::cli
