#include "cli/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>

namespace scoria::cli {
namespace {

sem_t stop_wanted;
std::array<std::string_view, 3> crash_texts;

std::map<int, struct sigaction>& diverted() {
  static std::map<int, struct sigaction> former_actions;
  return former_actions;
}

void set_handler(int signal, SignalHandler handler, int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

void stop_once(int /*signal*/) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  request_stop();
}

void explain_crash(int signal) {
  for (const std::string_view text : crash_texts) {
    if (write(STDERR_FILENO, text.data(), text.size()) < 0) break;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void handle_interrupts(SignalHandler handler) {
  set_handler(SIGINT, handler, SA_RESTART);
}

// No SA_RESTART: a write to a full pipe must end too.
void divert_signals(SignalHandler handler) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction& former = diverted()[signal];
    sigaction(signal, nullptr, &former);
    if (former.sa_handler == SIG_IGN) continue;
    set_handler(signal, handler, signal == SIGPIPE ? 0 : static_cast<int>(SA_RESETHAND));  // each write would send that
  }
}

void restore_signals() {
  for (const auto& [signal, former] : diverted()) sigaction(signal, &former, nullptr);
}

void end_by(int signal) {
  std::raise(signal);
}

void catch_stop_signals() {
  sem_init(&stop_wanted, 0, 0);
  for (const int signal : {SIGINT, SIGTERM}) set_handler(signal, stop_once, SA_RESTART);
}

void request_stop() {
  sem_post(&stop_wanted);
}

void wait_for_stop() {
  while (sem_wait(&stop_wanted) != 0 && errno == EINTR) {
  }
}

// Handlers that others have set are left alone.
void explain_crashes(std::string_view cause, std::string_view remedy) {
  crash_texts = {cause, remedy, "\n"};
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT}) {
    struct sigaction present{};
    if (sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL) std::signal(signal, explain_crash);
  }
}

}  // namespace scoria::cli
