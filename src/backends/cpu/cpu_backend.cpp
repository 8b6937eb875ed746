// Runs each step inside submit().
#include "backends/cpu/cpu_backend.hpp"

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include <algorithm>
#include <chrono>
#include <map>

#include "backends/cpu/device.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/cpu/kernel_choice.hpp"
#include "backends/cpu/op_cost.hpp"
#include "base/error.hpp"
#include "graph/check_step.hpp"
#include "graph/footprint.hpp"
#include "graph/kernel_times.hpp"

namespace scoria::cpu {
namespace {

// The few numbers that come from the C library's exp and log depend on its version, and glibc has other code for
// processors with fused multiply-add.
std::string math_library() {
#ifdef __GLIBC__
  std::string name = fmt::format("glibc {}", gnu_get_libc_version());
#else
  std::string name = "the system's libm";
#endif
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2")) return name + " with FMA";
  if (__builtin_cpu_supports("fma4")) return name + " with FMA4";
#endif
  return name;
}

class CpuProgram final : public Program {
 public:
  CpuProgram(Device& device, const Plan& plan)
      : device_(&device), checker_(plan, device.cache_shape), executor_(device, plan) {}

  const Executor& executor() const { return executor_; }

  Ticket submit(const Step& step, std::span<const float> input) override {
    begin(step, input);
    for (std::size_t index = 0; index < executor_.plan().ops.size(); ++index) executor_.run(index);
    return ticket_ = device_->latest;
  }

  std::vector<float> read_rows(ValueId result, RowRange wanted) override {
    const std::vector<ValueId>& results = executor_.plan().results;
    if (std::ranges::find(results, result) == results.end()) {
      fail(ErrorKind::invalid_argument, "Value {} cannot be read. Keep it when building the graph.", result);
    }
    if (ticket_ == 0 || ticket_ != device_->latest) {
      fail(ErrorKind::invalid_argument, "The latest step is not this program's. Read results right after a step.");
    }
    const Matrix matrix = executor_.matrix(result);
    const RowRange rows = wanted.within(matrix.rows);
    const std::span<const float> numbers = matrix.slice(rows.begin, rows.size()).all();
    return {numbers.begin(), numbers.end()};
  }

  std::vector<KernelTime> profile(const Step& step, std::span<const float> input) override {
    begin(step, input);
    std::vector<KernelTime> kernels;
    for (std::size_t index = 0; const Op& op : executor_.plan().ops) {
      const auto start = std::chrono::steady_clock::now();
      executor_.run(index++);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

      KernelTime kernel = cost_of(op, executor_);
      kernel.calls = 1;
      kernel.seconds = elapsed.count();
      add_to_profile(kernels, kernel);
    }
    ticket_ = device_->latest;
    return kernels;
  }

 private:
  // The step is counted first: even one that fails takes the arena from the step before.
  void begin(const Step& step, std::span<const float> input) {
    checker_.check(step, input);
    device_->tokens_of(++device_->latest).clear();
    executor_.begin(step, input);
  }

  Device* device_;
  StepChecker checker_;
  Executor executor_;
  Ticket ticket_ = 0;  // of the latest step that this program has finished
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Options& options, const Kernels& kernels) : device_(options, kernels) {}

  std::string description() const override {
    const Team& team = device_.team;
    return fmt::format("CPU, {} thread{}", team.size(), team.size() == 1 ? "" : "s");
  }

  Platform platform() const override {
    return {.device = SCORIA_PROCESSOR " CPU",
            .tier = fmt::format("{}, {}", device_.team.kernels().name, math_library()),
            .tuning = "default",
            .cache_type = std::string(name_of(device_.cache_type()))};
  }

  Footprint measure(std::span<const Plan> plans, const CacheShape& cache) override {
    WeightTally weights;
    std::map<int, std::size_t> caches;
    std::map<int, std::size_t> states;
    std::size_t arena = 0;
    std::size_t team = 0;
    for (const Plan& plan : plans) {
      PlanLayout layout(plan, device_.team, device_.precision, cache);
      layout.count_weights(plan, weights);
      caches.merge(layout.cache_bytes);
      states.merge(layout.state_bytes);
      arena = std::max(arena, layout.arena_bytes);
      team = std::max(team, layout.team_bytes);
    }
    Footprint footprint{{.weights = weights.bytes(), .working = arena + team}};
    for (const auto* sizes : {&caches, &states}) {
      for (const auto& [index, bytes] : *sizes) footprint.cache += bytes;
    }
    return footprint;
  }

  std::unique_ptr<Program> compile(const Plan& plan) override {
    auto program = std::make_unique<CpuProgram>(device_, plan);
    program->executor().layout().count_weights(plan, weights_);
    return program;
  }

  int queue_depth() const override { return 1; }

  // Arithmetic grows with the threads, and the memory's bandwidth much less.
  double relative_cost(int tokens) const override { return 1 + (0.05 + 0.15 / device_.team.size()) * (tokens - 1); }

  std::span<const TokenId> wait(Ticket ticket) override {
    check_ticket(ticket, device_.latest);
    return device_.tokens_of(ticket);
  }

  MemoryUse memory_use() const override {
    MemoryUse use{.weights = weights_.bytes(), .working = device_.arena.bytes() + device_.team.bytes()};
    for (const auto& [index, cache] : device_.caches) use.cache += cache.bytes();
    for (const auto& [index, state] : device_.states) use.cache += state.bytes();
    return use;
  }

 private:
  Device device_;
  WeightTally weights_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Options& options) {
  const CacheShape& cache = options.cache;
  if (std::min({cache.pages.whole, cache.pages.window, cache.states}) < 0 || cache.sequences < 1) {
    fail(ErrorKind::invalid_argument,
         "No cache has {} + {} pages and {} states for {} sequences. Give it at least one sequence.", cache.pages.whole,
         cache.pages.window, cache.states, cache.sequences);
  }
  if (cache.int8 && options.precision == Precision::exact) {
    fail(ErrorKind::invalid_argument, "An int8 cache is not exact. Use --precision fast, or another cache type.");
  }
  return std::make_unique<CpuBackend>(options, choose_kernels(options.kernels));
}

}  // namespace scoria::cpu
