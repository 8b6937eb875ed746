#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace scoria {

// The number of processors that this process may run on.
int available_threads();

// Persistent workers that sleep while there is nothing to do.
class ThreadPool {
 public:
  // `threads` counts the caller, which works too. 0 means available_threads().
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Runs task(0) to task(count - 1), each once, and returns when all are done. If a task throws, those not yet started
  // are dropped and the exception is rethrown here. One caller at a time; a task must not call it.
  void for_each(std::int64_t count, const std::function<void(std::int64_t)>& task);

 private:
  void serve();
  void claim_tasks(const std::function<void(std::int64_t)>& task);
  void stop();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable done_;
  const std::function<void(std::int64_t)>* task_ = nullptr;
  std::int64_t count_ = 0;
  std::atomic<std::int64_t> next_ = 0;
  std::uint64_t round_ = 0;
  int busy_workers_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> workers_;
};

}  // namespace scoria
