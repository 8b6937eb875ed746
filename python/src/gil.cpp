#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <thread>

namespace scoria::python {
namespace {

std::atomic<std::thread::id> exiting_thread;
std::atomic<int> returning_threads = 0;

}  // namespace

WithoutGil::~WithoutGil() {
  ++returning_threads;
  if (const std::thread::id exiting = exiting_thread;
      exiting != std::thread::id() && exiting != std::this_thread::get_id()) {
    --returning_threads;
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  PyEval_RestoreThread(state_);
  --returning_threads;
}

void park_other_threads() {
  exiting_thread = std::this_thread::get_id();
  const WithoutGil released;
  while (returning_threads > 0) std::this_thread::yield();
}

}  // namespace scoria::python
