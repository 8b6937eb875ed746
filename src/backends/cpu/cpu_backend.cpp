// Runs each step inside submit(), in f32 at either precision.
#include "backends/cpu/cpu_backend.hpp"

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include <algorithm>
#include <chrono>
#include <map>

#include "backends/cpu/device.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/cpu/op_cost.hpp"
#include "base/error.hpp"
#include "graph/check_step.hpp"

namespace scoria::cpu {
namespace {

// Its own sums are the same with any vector width. The C library's exp, log and tanh need not be: they change between
// versions, and glibc has other code for processors with fused multiply-add.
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

  Ticket submit(const Step& step, std::span<const float> input) override {
    begin(step, input);
    for (const Op& op : executor_.plan().ops) executor_.run(op);
    return ticket_;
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
    for (const Op& op : executor_.plan().ops) {
      const auto start = std::chrono::steady_clock::now();
      executor_.run(op);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

      const KernelTime cost = cost_of(op, executor_);
      auto kernel = std::ranges::find(kernels, cost.name, &KernelTime::name);
      if (kernel == kernels.end()) kernel = kernels.insert(kernel, KernelTime{.name = cost.name});
      kernel->calls += 1;
      kernel->seconds += elapsed.count();
      kernel->bytes += cost.bytes;
      kernel->flops += cost.flops;
    }
    return kernels;
  }

 private:
  void begin(const Step& step, std::span<const float> input) {
    checker_.check(step, input);
    executor_.begin(step, input);
    ticket_ = ++device_->latest;
    device_->tokens_of(ticket_).clear();
  }

  Device* device_;
  StepChecker checker_;
  Executor executor_;
  Ticket ticket_ = 0;  // of this program's latest step
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Options& options) : device_(options) {}

  std::string description() const override {
    return fmt::format("CPU, {} thread{}", device_.pool.size(), device_.pool.size() == 1 ? "" : "s");
  }

  Platform platform() const override {
    return {
        .device = SCORIA_PROCESSOR " CPU", .tier = "f32, " + math_library(), .tuning = "default", .cache_type = "f32"};
  }

  std::unique_ptr<Program> compile(const Plan& plan) override {
    auto program = std::make_unique<CpuProgram>(device_, plan);
    for (const Op& op : plan.ops) {
      for (const Weight& weight : weights_of(op)) {
        std::size_t& bytes = weight_bytes_[weight.data];
        bytes = std::max(bytes, weight.bytes());
      }
    }
    return program;
  }

  int queue_depth() const override { return 1; }

  std::span<const TokenId> wait(Ticket ticket) override {
    if (ticket == 0 || ticket > device_.latest || device_.latest - ticket >= kMaxQueuedSteps) {
      fail(ErrorKind::invalid_argument, "Step {} is not among the latest {}, which end with step {}.", ticket,
           kMaxQueuedSteps, device_.latest);
    }
    return device_.tokens_of(ticket);
  }

  MemoryUse memory_use() const override {
    MemoryUse use{.working =
                      device_.arena.bytes() + device_.normed.bytes() + device_.staged.bytes() + device_.mixer.bytes()};
    for (const auto& [address, bytes] : weight_bytes_) use.weights += bytes;
    for (const auto& [index, cache] : device_.caches) use.cache += cache.bytes();
    for (const auto& [index, state] : device_.states) use.cache += state.bytes();
    return use;
  }

 private:
  Device device_;
  std::map<const std::byte*, std::size_t> weight_bytes_;  // they stay in the file's mapping
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Options& options) {
  const CacheShape& cache = options.cache;
  if (std::min({cache.pages.whole, cache.pages.window, cache.states}) < 0 || cache.sequences < 1) {
    fail(ErrorKind::invalid_argument,
         "No cache has {} + {} pages and {} states for {} sequences. Give it at least one sequence.", cache.pages.whole,
         cache.pages.window, cache.states, cache.sequences);
  }
  return std::make_unique<CpuBackend>(options);
}

}  // namespace scoria::cpu
