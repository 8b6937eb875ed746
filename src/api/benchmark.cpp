#include "api/benchmark.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "engine/load.hpp"
#include "engine/sampling.hpp"
#include "engine/token_pass.hpp"

namespace scoria {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

int context_for(const BenchmarkOptions& options, std::optional<int> requested, const ModelConfig& config) {
  const std::int64_t needed = std::int64_t{options.depth} + std::max(options.prefill, options.decode) + 1;
  const int available = requested.value_or(config.context_length);
  if (needed > available) {
    fail(ErrorKind::context_overflow,
         "The test needs a context of {} tokens, but has {}. Lower --depth, --prefill or --decode.", needed, available);
  }
  return requested.value_or(static_cast<int>(needed));
}

class Benchmark {
 public:
  Benchmark(Generator& generator, const BenchmarkOptions& options)
      : generator_(generator), options_(options), sampling_(resolve_sampling(options.sampling, {.temperature = 0.0F})) {
    std::mt19937 random(generator.runner().model().context());
    std::uniform_int_distribution<TokenId> any_token(0, generator.runner().model().config().vocab_size - 1);
    tokens_.resize(static_cast<std::size_t>(generator.runner().model().context()));
    std::ranges::generate(tokens_, [&] { return any_token(random); });
  }

  // A run computes `prompt` tokens and samples one, then feeds back and samples `generated` - 1 more.
  std::vector<double> measure(int prompt, int generated) {
    time_run(prompt, generated);  // builds the programs and warms the device
    std::vector<double> samples(static_cast<std::size_t>(options_.repetitions));
    for (double& sample : samples) sample = (prompt + generated - 1) / time_run(prompt, generated);
    return samples;
  }

  std::vector<KernelTime> profile(int first_position, int tokens) {
    std::vector<KernelTime> kernels =
        TokenPass(generator_, first(first_position + tokens)).profile(first_position, tokens, sampling_.settings);
    std::ranges::stable_sort(kernels, std::greater{}, &KernelTime::seconds);
    return kernels;
  }

 private:
  std::span<const TokenId> first(int count) const { return {tokens_.begin(), tokens_.begin() + count}; }

  Request request(int prompt, int generated) const {
    const std::span<const TokenId> tokens = first(prompt);
    return {.prompt = {tokens.begin(), tokens.end()}, .sampling = sampling_, .max_tokens = generated};
  }

  double time_run(int prompt, int generated) {
    // A request for one token leaves exactly its prompt in the cache, and in any recurrent state.
    if (options_.depth > 0) {
      generator_.complete(request(options_.depth, 1));
    } else {
      generator_.reset();
    }
    Request timed = request(options_.depth + prompt, generated);
    const Clock::time_point start = Clock::now();
    generator_.complete(std::move(timed));
    return seconds_since(start);
  }

  Generator& generator_;
  const BenchmarkOptions& options_;
  Sampling sampling_;
  std::vector<TokenId> tokens_;
};

}  // namespace

BenchmarkResult run_benchmark(Generator& generator, const BenchmarkOptions& options) {
  BenchmarkResult result{.device = generator.runner().description()};
  Benchmark benchmark(generator, options);
  if (options.prefill > 0) {
    result.prefill.samples = benchmark.measure(options.prefill, 1);
    if (options.profile) {
      result.prefill.kernels = benchmark.profile(options.depth, std::min(options.prefill, kMaxStepTokens));
    }
  }
  if (options.decode > 0) {
    result.decode.samples = benchmark.measure(1, options.decode);
    if (options.profile) result.decode.kernels = benchmark.profile(options.depth + options.decode / 2, 1);
  }
  result.memory = generator.runner().memory_use();
  return result;
}

BenchmarkResult run_benchmark(const std::filesystem::path& model, const EngineOptions& engine,
                              const BenchmarkOptions& options) {
  const Clock::time_point start = Clock::now();
  Checkpoint checkpoint{ModelFiles(model)};
  const int context = context_for(options, engine.context, checkpoint.config());
  Generator generator = load_generator(std::move(checkpoint), select_device(engine), context);
  const double load_seconds = seconds_since(start);
  BenchmarkResult result = run_benchmark(generator, options);
  result.load_seconds = load_seconds;
  return result;
}

}  // namespace scoria
