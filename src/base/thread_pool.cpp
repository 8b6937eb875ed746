#include "base/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace scoria {

int available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

ThreadPool::ThreadPool(int threads) {
  if (threads <= 0) threads = available_threads();
  try {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorKind::out_of_memory, "Cannot start {} threads ({}). Use a lower --threads.", threads, error.what());
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::for_each(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (count <= 1 || workers_.empty()) {
    for (std::int64_t i = 0; i < count; ++i) task(i);
    return;
  }
  {
    const std::scoped_lock lock(mutex_);
    task_ = &task;
    count_ = count;
    next_ = 0;
    ++round_;
  }
  wake_.notify_all();
  claim_tasks(task);

  std::unique_lock lock(mutex_);
  task_ = nullptr;  // a worker that wakes only now sits this round out
  done_.wait(lock, [this] { return busy_workers_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve() {
  std::uint64_t last_round = 0;
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || (task_ != nullptr && round_ != last_round); });
    if (stopping_) return;
    last_round = round_;
    ++busy_workers_;
    const auto& task = *task_;
    lock.unlock();
    claim_tasks(task);
    lock.lock();
    if (--busy_workers_ == 0) done_.notify_one();
  }
}

void ThreadPool::claim_tasks(const std::function<void(std::int64_t)>& task) {
  try {
    for (std::int64_t i = next_++; i < count_; i = next_++) task(i);
  } catch (...) {
    next_ = count_;
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace scoria
