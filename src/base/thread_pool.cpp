#include "base/thread_pool.hpp"

#include <chrono>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace scoria {
namespace {

using namespace std::chrono_literals;

// Waking a sleeper takes tens of microseconds, as long as a whole stage of a small model. So a thread first spins, and
// then goes on looking while it offers its processor to others, for as long as a GPU may take between two rounds.
constexpr auto kSpinTime = 20us;
constexpr auto kWatchTime = 1ms;

struct Worker {
  const ThreadPool* pool = nullptr;
  int index = 0;
};

thread_local Worker this_worker;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

template <typename Condition>
void ThreadPool::Signal::await(const Condition& is_met) {
  if (is_met()) return;
  const auto start = std::chrono::steady_clock::now();
  for (auto now = start; now < start + kWatchTime; now = std::chrono::steady_clock::now()) {
    for (int look = 0; look < 32; ++look) {
      if (is_met()) return;
      relax();
    }
    if (now > start + kSpinTime) std::this_thread::yield();
  }
  std::unique_lock lock(mutex_);
  ++sleepers_;
  wake_.wait(lock, is_met);
  --sleepers_;
}

// Either this sees a sleeper, or that one sees the condition: all of these atomics are sequentially consistent.
void ThreadPool::Signal::raise() {
  if (sleepers_ == 0) return;
  {
    const std::scoped_lock until_it_waits(mutex_);
  }
  wake_.notify_all();
}

ThreadPool::ThreadPool(int threads) {
  if (threads <= 0) threads = available_threads();
  try {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this, i] { serve(i); });
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorKind::out_of_memory, "Cannot start {} threads ({}). Use a lower --threads.", threads, error.what());
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  stopping_ = true;
  work_.raise();
  for (std::thread& worker : workers_) worker.join();
}

int ThreadPool::this_thread() const {
  return this_worker.pool == this ? this_worker.index : 0;
}

void ThreadPool::for_each(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (count <= 1 || workers_.empty()) {
    for (std::int64_t i = 0; i < count; ++i) task(i);
    return;
  }
  unfinished_ = count;
  task_ = &task;
  count_ = count;
  unclaimed_ = count;
  work_.raise();
  claim_tasks();
  done_.await([this] { return unfinished_ == 0; });
  if (!failed_) return;
  failed_ = false;
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(int index) {
  this_worker = {.pool = this, .index = index};
  while (!stopping_) {
    work_.await([this] { return unclaimed_ > 0 || stopping_; });
    claim_tasks();
  }
}

// A claim keeps its round open until it is counted as finished, so task_ and count_ are that round's.
void ThreadPool::claim_tasks() {
  std::int64_t claimed = 0;
  for (std::int64_t left = unclaimed_--; left > 0; left = unclaimed_--, ++claimed) {
    try {
      if (!failed_) (*task_)(count_ - left);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }
  if (claimed > 0 && unfinished_.fetch_sub(claimed) == claimed) done_.raise();
}

}  // namespace scoria
