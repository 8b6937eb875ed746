#include "api/embedding_queue.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace scoria {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{20};

}  // namespace

std::optional<std::vector<Embedding>> EmbeddingQueue::run(Inputs inputs, const std::function<bool()>& is_abandoned) {
  const auto job = std::make_shared<Job>();
  job->inputs = std::move(inputs);
  std::future<void> done = job->done.get_future();
  {
    const std::scoped_lock lock(mutex_);
    if (std::ssize(jobs_) >= capacity_) return std::nullopt;
    jobs_.push_back(job);
  }
  wake_.notify_one();
  while (done.wait_for(kWatchInterval) == std::future_status::timeout) {
    if (!is_abandoned()) continue;
    const std::scoped_lock lock(mutex_);
    std::erase(jobs_, job);
    return std::nullopt;
  }
  done.get();
  return std::move(job->embeddings);
}

Occupancy EmbeddingQueue::occupancy() const {
  const std::scoped_lock lock(mutex_);
  const auto waiting = static_cast<int>(std::ranges::count(jobs_, 0U, &Job::started));
  return {.running = static_cast<int>(jobs_.size()) - waiting, .waiting = waiting};
}

bool EmbeddingQueue::healthy() const {
  const std::scoped_lock lock(mutex_);
  return healthy_;
}

void EmbeddingQueue::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    Embedder::Group group;
    const std::vector<JobPointer> owners = fill(group);
    lock.unlock();
    compute(group, owners);
    lock.lock();
  }
}

// Returns the job of each input. A job whose input finds no room has the first turn in the next group.
std::vector<EmbeddingQueue::JobPointer> EmbeddingQueue::fill(Embedder::Group& group) {
  std::vector<JobPointer> owners;
  for (std::size_t passes = 0; passes < jobs_.size();) {
    const JobPointer job = jobs_.front();
    if (job->started == job->inputs.size()) {
      ++passes;
    } else if (embedder_.add(group, job->inputs[job->started])) {
      ++job->started;
      owners.push_back(job);
      passes = 0;
    } else {
      break;
    }
    jobs_.pop_front();
    jobs_.push_back(job);
  }
  return owners;
}

// A job leaves the queue before its caller wakes, so that a client's next request finds its place free.
void EmbeddingQueue::compute(const Embedder::Group& group, const std::vector<JobPointer>& owners) {
  try {
    std::vector<Embedding> embeddings = embedder_.embed(group);
    const std::scoped_lock lock(mutex_);
    healthy_ = true;
    for (auto embedding = embeddings.begin(); const JobPointer& job : owners) {
      job->embeddings.push_back(std::move(*embedding++));
      if (job->embeddings.size() == job->inputs.size() && std::erase(jobs_, job) > 0) job->done.set_value();
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    healthy_ = embedder_.runner().healthy();
    for (const JobPointer& job : owners) {
      if (std::erase(jobs_, job) > 0) job->done.set_exception(std::current_exception());
    }
  }
}

}  // namespace scoria
