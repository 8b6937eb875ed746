// Trial n is the whole program with every kernel's n-th candidate. So kernels are timed where they work, on every
// layer's weights, and one batch of compiles serves all of them. A GPU lowers its clocks while it waits for the
// compiler, so all trials are built first, and then profiled in turns.
#include "backends/vulkan/tuner.hpp"

#include <algorithm>
#include <chrono>

#include "backends/vulkan/program.hpp"

namespace scoria::vulkan {
namespace {

using Clock = std::chrono::steady_clock;

// A candidate must beat the default by more than timings vary.
constexpr double kMargin = 0.98;
constexpr double kWarmUpSeconds = 0.5;
constexpr int kMostRounds = 5;

class Tuner {
 public:
  Tuner(Context& context, const Step& step, double seconds) : context_(context), step_(step), seconds_(seconds) {
    context.tuning.set_trial(&trial_);
  }
  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;
  ~Tuner() { context_.tuning.set_trial(nullptr); }

  // As many as leave the time to run each twice.
  void build_trials(const Plan& plan) {
    trials_.push_back({.program = make_program(context_, plan)});
    const double before = spent();
    run(trials_.front());
    const double run_seconds = spent() - before;
    std::size_t most = 0;
    for (const auto& [choice, tiles] : trial_.candidates) most = std::max(most, tiles.size());
    for (trial_.index = 1; trial_.index < most; ++trial_.index) {
      const auto built = static_cast<double>(trials_.size());
      if ((spent() / built + 2 * run_seconds) * (built + 1) + kWarmUpSeconds > seconds_) break;
      trials_.push_back({.program = make_program(context_, plan)});
    }
  }

  void time_trials() {
    for (const double warm = spent() + kWarmUpSeconds; spent() < std::min(warm, seconds_);) run(trials_.front());
    for (int round = 0; round < kMostRounds; ++round) {
      const double before = spent();
      for (Timed& trial : trials_) run(trial);
      if (2 * spent() - before > seconds_) break;
    }
  }

  std::vector<TunedKernel> store_winners() {
    std::vector<TunedKernel> kernels;
    for (const auto& [choice, tiles] : trial_.candidates) {
      kernels.push_back(winner_of(choice, tiles));
      context_.tuning.winners().set(choice, kernels.back().tile);
    }
    context_.tuning.winners().save();
    return kernels;
  }

 private:
  struct Timed {
    std::unique_ptr<Program> program;
    std::map<std::string, double> least_seconds;  // by choice
  };

  double spent() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  void run(Timed& trial) {
    for (const KernelTime& kernel : trial.program->profile(step_, {})) {
      double& least = trial.least_seconds.try_emplace(kernel.name, kernel.seconds).first->second;
      least = std::min(least, kernel.seconds);
    }
  }

  TunedKernel winner_of(const std::string& choice, const std::vector<std::string>& tiles) const {
    const std::size_t tried = std::min(tiles.size(), trials_.size());
    const double first = trials_.front().least_seconds.at(choice);
    TunedKernel kernel{choice, tiles.front(), static_cast<int>(tried), static_cast<int>(tiles.size()), first, first};
    for (std::size_t index = 1; index < tried; ++index) {
      const double seconds = trials_[index].least_seconds.at(choice);
      if (seconds >= std::min(kernel.best_seconds, kMargin * first)) continue;
      kernel.tile = tiles[index];
      kernel.best_seconds = seconds;
    }
    return kernel;
  }

  Context& context_;
  const Step& step_;
  double seconds_;
  Clock::time_point start_ = Clock::now();
  Trial trial_;
  std::vector<Timed> trials_;
};

}  // namespace

std::vector<TunedKernel> tune(Context& context, const Plan& plan, const Step& step, double seconds) {
  Tuner tuner(context, step, seconds);
  tuner.build_trials(plan);
  tuner.time_trials();
  return tuner.store_winners();
}

}  // namespace scoria::vulkan
