#include "engine/kernel_tuning.hpp"

#include <algorithm>

namespace scoria {
namespace {

constexpr int kUsualPrompt = 512;
constexpr int kShortPrompt = 128;
constexpr int kFewReplies = 8;
constexpr int kManyReplies = 32;

struct TuningJob {
  Work work;
  int worth = 0;  // its share of the time
};

int shallow_depth(int context) {
  return std::min(kShortDepth, context) / 2 - 1;
}

std::vector<TuningJob> jobs_for(const CacheLayout& layout) {
  const int shallow = shallow_depth(layout.context);
  const int chunk = std::min(layout.step_tokens, layout.context);
  std::vector<TuningJob> jobs{{{.depth = shallow}, 4}};
  if (layout.context > kShortDepth) jobs.push_back({{.depth = std::max(kShortDepth, layout.context / 2)}, 2});
  jobs.push_back({{.tokens = std::min(chunk, kUsualPrompt)}, 4});
  if (chunk > kUsualPrompt) jobs.push_back({{.tokens = chunk}, 4});
  for (const int sequences : {kFewReplies, kManyReplies})
    jobs.push_back({{.depth = shallow, .sequences = sequences}, 2});
  if (chunk > kShortPrompt) jobs.push_back({{.tokens = kShortPrompt}, 1});
  return jobs;
}

}  // namespace

Batch tuning_batch(int context) {
  return {.sequences = kManyReplies, .positions = shallow_depth(context) + 1};
}

std::vector<TunedStep> tune_kernels(Generator& generator, std::chrono::steady_clock::time_point deadline) {
  const std::vector<TuningJob> jobs = jobs_for(generator.layout());
  int worth_left = 0;
  for (const TuningJob& job : jobs) worth_left += job.worth;

  std::vector<TunedStep> results;
  for (const TuningJob& job : jobs) {
    const std::chrono::duration<double> time_left = deadline - std::chrono::steady_clock::now();
    const double seconds = time_left.count() * job.worth / worth_left;
    worth_left -= job.worth;
    results.push_back({.work = job.work});
    if (seconds > 0) results.back().kernels = generator.runner().tune(TrialStep(generator, job.work).step(), seconds);
  }
  return results;
}

}  // namespace scoria
