#include "cli/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <thread>

namespace scoria::cli {
namespace {

std::atomic<Reply*> watched = nullptr;
std::atomic<int> handlers_running = 0;  // on any thread, so a reply must wait for them before it goes

void cancel_watched(int /*signal*/) {
  ++handlers_running;
  if (Reply* reply = watched) reply->cancel();
  --handlers_running;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = cancel_watched;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

CancelOnInterrupt::CancelOnInterrupt(Reply& reply) {
  watched = &reply;
}

CancelOnInterrupt::~CancelOnInterrupt() {
  watched = nullptr;
  while (handlers_running > 0) std::this_thread::yield();
}

}  // namespace scoria::cli
