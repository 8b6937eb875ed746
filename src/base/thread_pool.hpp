#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/processors.hpp"

namespace scoria {

// Persistent workers. After a round of tasks they watch for the next for a millisecond, and then sleep.
class ThreadPool {
 public:
  // `threads` counts the caller, which works too. 0 means available_threads().
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Below size(). It is 0 for any thread but this pool's workers.
  int this_thread() const;

  // Runs task(0) to task(count - 1), each once and started in that order, and returns when all are done. If a task
  // throws, those not yet started are dropped and the exception is rethrown here. One caller at a time; a task must not
  // call it.
  void for_each(std::int64_t count, const std::function<void(std::int64_t)>& task);

 private:
  // Lets threads wait for a condition on atomics.
  class Signal {
   public:
    template <typename Condition>
    void await(const Condition& is_met);
    void raise();

   private:
    std::atomic<int> sleepers_ = 0;
    std::mutex mutex_;
    std::condition_variable wake_;
  };

  void serve(int index);
  void claim_tasks();
  void stop();

  // A round waits only for its tasks, never for a worker that has taken none. Each group has a cache line to itself.
  alignas(64) std::atomic<std::int64_t> unclaimed_ = 0;
  const std::function<void(std::int64_t)>* task_ = nullptr;
  std::int64_t count_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<std::int64_t> unfinished_ = 0;
  alignas(64) Signal work_;
  Signal done_;
  std::exception_ptr failure_;
  std::vector<std::thread> workers_;
};

}  // namespace scoria
