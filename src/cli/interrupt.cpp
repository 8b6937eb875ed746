#include "cli/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <thread>

namespace scoria::cli {
namespace {

std::atomic<Reply*> watched = nullptr;
std::atomic<int> handlers_running = 0;  // on any thread, so a reply must wait for them before it goes
std::atomic<int> deferred_signal = 0;

void cancel_watched(int /*signal*/) {
  ++handlers_running;
  if (Reply* reply = watched) reply->cancel();
  --handlers_running;
}

void defer(int signal) {
  deferred_signal = signal;
  cancel_watched(signal);
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = cancel_watched;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

// No SA_RESTART: a write to a full pipe must end too.
DeferredSignals::DeferredSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    sigaction(signal, nullptr, &replaced_[signal]);
    if (replaced_[signal].sa_handler == SIG_IGN) continue;
    struct sigaction action{};
    action.sa_handler = defer;
    action.sa_flags = signal == SIGPIPE ? 0 : static_cast<int>(SA_RESETHAND);  // each write would send that again
    sigaction(signal, &action, nullptr);
  }
}

DeferredSignals::~DeferredSignals() {
  for (const auto& [signal, action] : replaced_) sigaction(signal, &action, nullptr);
  if (const int signal = deferred_signal.exchange(0)) std::raise(signal);
}

CancelOnInterrupt::CancelOnInterrupt(Reply& reply) {
  watched = &reply;
  if (deferred_signal != 0) reply.cancel();
}

CancelOnInterrupt::~CancelOnInterrupt() {
  watched = nullptr;
  while (handlers_running > 0) std::this_thread::yield();
}

}  // namespace scoria::cli
