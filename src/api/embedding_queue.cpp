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
  while (await_work(stop)) {
    std::vector<JobPointer> owners;
    try {
      if (!embedder_.runner().healthy()) recover();
      Embedder::Group group;
      fill(group, owners);
      if (!owners.empty()) deliver(embedder_.embed(group), owners);
    } catch (const std::exception& cause) {
      fail_jobs(cause, owners);
    }
  }
}

// False once the thread is to stop.
bool EmbeddingQueue::await_work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_jobs = [&] { return !jobs_.empty(); };
  retries_.next() ? wake_.wait_until(lock, stop, *retries_.next(), has_jobs) : wake_.wait(lock, stop, has_jobs);
  return !stop.stop_requested();
}

void EmbeddingQueue::recover() {
  embedder_.recover();
  retries_.stop();
  const std::scoped_lock lock(mutex_);
  healthy_ = true;
}

// `owners` gets the job of each input. A job whose input finds no room has the first turn in the next group.
void EmbeddingQueue::fill(Embedder::Group& group, std::vector<JobPointer>& owners) {
  const std::scoped_lock lock(mutex_);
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
    jobs_.push_back(job);
    jobs_.pop_front();
  }
}

// A job leaves the queue before its caller wakes, so that a client's next request finds its place free.
void EmbeddingQueue::deliver(std::vector<Embedding> embeddings, const std::vector<JobPointer>& owners) {
  const std::scoped_lock lock(mutex_);
  for (auto embedding = embeddings.begin(); const JobPointer& job : owners) {
    job->embeddings.push_back(std::move(*embedding++));
    if (job->embeddings.size() == job->inputs.size() && std::erase(jobs_, job) > 0) job->done.set_value();
  }
}

// Call it while `cause` is being handled. With no `owners`, it has come before any work, and so concerns all jobs.
void EmbeddingQueue::fail_jobs(const std::exception& cause, const std::vector<JobPointer>& owners) {
  const Runner& runner = embedder_.runner();
  if (rebuilds_unasked_ && !runner.healthy() && !runner.model().files().has_changed()) {
    retries_.note_failure(cause);
  } else {
    retries_.stop();
  }
  const std::scoped_lock lock(mutex_);
  healthy_ = runner.healthy();
  std::erase_if(jobs_, [&](const JobPointer& job) {
    const bool is_touched = owners.empty() || std::ranges::find(owners, job) != owners.end();
    if (is_touched) job->done.set_exception(std::current_exception());
    return is_touched;
  });
}

}  // namespace scoria
