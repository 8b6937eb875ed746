#include "cli/interrupt.hpp"

#include <atomic>
#include <thread>

#include "cli/signals.hpp"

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
  handle_interrupts(cancel_watched);
}

DeferredSignals::DeferredSignals() {
  divert_signals(defer);
}

DeferredSignals::~DeferredSignals() {
  restore_signals();
  if (const int signal = deferred_signal.exchange(0)) end_by(signal);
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
