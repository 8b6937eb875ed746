#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "api/retries.hpp"
#include "engine/embedder.hpp"
#include "engine/request.hpp"

namespace scoria {

// Runs an embedder on a thread of its own, for jobs from any thread. They share steps, and take turns input by input,
// so that a query does not wait for a whole corpus.
class EmbeddingQueue {
 public:
  using Inputs = std::vector<std::vector<TokenId>>;

  // Nothing else may run `embedder` while this lives. At most `capacity` jobs are unfinished at a time.
  EmbeddingQueue(Embedder& embedder, int capacity, bool rebuilds_unasked)
      : embedder_(embedder),
        capacity_(capacity),
        rebuilds_unasked_(rebuilds_unasked),
        thread_([this](const std::stop_token& stop) { serve(stop); }) {}

  // Waits for the embeddings of one or more inputs that have been checked. Gives nothing if the queue is full, or once
  // `is_abandoned`, which it calls now and then, says so.
  std::optional<std::vector<Embedding>> run(Inputs inputs, const std::function<bool()>& is_abandoned);

  Occupancy occupancy() const;  // in jobs
  bool healthy() const;         // as in Runner

 private:
  struct Job {
    Inputs inputs;
    std::size_t started = 0;  // of the inputs
    std::vector<Embedding> embeddings;
    std::promise<void> done;
  };
  using JobPointer = std::shared_ptr<Job>;

  void serve(const std::stop_token& stop);
  bool await_work(const std::stop_token& stop);
  void recover();
  void fill(Embedder::Group& group, std::vector<JobPointer>& owners);
  void deliver(std::vector<Embedding> embeddings, const std::vector<JobPointer>& owners);
  void fail_jobs(const std::exception& cause, const std::vector<JobPointer>& owners);

  Embedder& embedder_;
  int capacity_;
  bool rebuilds_unasked_;
  Retries retries_;

  mutable std::mutex mutex_;  // guards the members below, and the jobs
  std::condition_variable_any wake_;
  std::deque<JobPointer> jobs_;  // the unfinished ones, in the order of their next turns
  bool healthy_ = true;

  std::jthread thread_;
};

}  // namespace scoria
