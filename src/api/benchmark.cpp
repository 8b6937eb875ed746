#include "api/benchmark.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <random>
#include <utility>

#include "api/speculation.hpp"
#include "base/error.hpp"
#include "engine/context.hpp"
#include "engine/sampling.hpp"

namespace scoria {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = BenchmarkTest::Kind;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<BenchmarkTest> tests_for(const BenchmarkOptions& options) {
  std::vector<BenchmarkTest> tests;
  for (const int depth : options.depth) {
    for (const int tokens : options.prefill) tests.push_back({Kind::prefill, {tokens, depth}});
    for (const int sequences : options.sequences) tests.push_back({Kind::decode, {options.decode, depth, sequences}});
  }
  std::erase_if(tests, [](const BenchmarkTest& test) { return test.work.tokens == 0; });
  return tests;
}

int context_for(const BenchmarkOptions& options, std::optional<int> requested, const ModelConfig& config) {
  std::int64_t needed = 0;
  for (const BenchmarkTest& test : tests_for(options)) {
    needed = std::max(needed, std::int64_t{test.work.depth} + test.work.tokens + 1);
  }
  const int available = requested.value_or(config.context_length);
  if (needed > available) {
    fail(ErrorKind::context_overflow,
         "The test needs a context of {} tokens, but has {}. Lower --depth, --prefill or --decode.", needed, available);
  }
  const int least = options.tune_seconds ? choose_context(std::nullopt, config) : 0;
  return requested.value_or(std::max(least, static_cast<int>(needed)));
}

void check_options(const BenchmarkOptions& options, const Device& device) {
  if (options.tune_seconds && !device.is_gpu) {
    fail(ErrorKind::invalid_argument, "There is nothing to tune on the CPU. Leave out --tune, or choose a GPU.");
  }
  if (options.tune_seconds && device.deterministic) {
    fail(ErrorKind::invalid_argument, "--deterministic always takes the default tiles. Leave out it or --tune.");
  }
  if (options.drafted > 0 && options.drafted > std::min(kMaxDraft, options.decode - 1)) {
    fail(ErrorKind::invalid_argument, "A draft has at most {} tokens, and fewer than --decode. Lower --drafted.",
         kMaxDraft);
  }
  const int most = std::min(kMaxStepOutputs, options.chunk.value_or(kMaxStepOutputs)) / (1 + options.drafted);
  for (const int sequences : options.sequences) {
    if (sequences > most) {
      fail(ErrorKind::invalid_argument, "A step decodes at most {} sequences, not {}. Lower --sequences.", most,
           sequences);
    }
  }
}

// Its guesses are as good as never right, so a step gives one token, and the rate of tokens is that of steps.
class RandomDrafter final : public Drafter {
 public:
  Prospect prospect(const Sequence& /*sequence*/) override { return {.tokens = kMaxDraft}; }

  void draft(Runner& model, const Step& /*step*/, std::span<const Share> shares) override {
    std::uniform_int_distribution<TokenId> any_row(0, model.model().config().vocab_size - 1);
    for (const Share& share : shares) std::ranges::generate(share.draft(), [&] { return any_row(random_); });
  }

 private:
  std::mt19937 random_{kMaxDraft};
};

class Trial {
 public:
  Trial(Generator& generator, Kind kind, const Work& work, const BenchmarkOptions& options)
      : generator_(generator),
        work_(work),
        kind_(kind),
        drafted_(options.drafted),
        sampling_(resolve_sampling(options.sampling, {.temperature = work.sequences > 1 ? 1.0F : 0.0F})) {}

  std::vector<double> measure(const BenchmarkOptions& options) {
    const Clock::time_point first = Clock::now();
    time_run();  // builds the programs
    // A run that takes longer than this hardly notices the clocks rising.
    if (seconds_since(first) < 10 * options.warm_up_seconds) {
      for (const Clock::time_point start = Clock::now(); seconds_since(start) < options.warm_up_seconds;) time_run();
    }
    std::vector<double> samples(static_cast<std::size_t>(options.repetitions));
    for (double& sample : samples) sample = static_cast<double>(work_.sequences) * work_.tokens / time_run();
    return samples;
  }

  // Of a prompt's first chunk, or of the step in the middle of a reply.
  std::vector<KernelTime> profile() {
    const Work chunk{.tokens = std::min(work_.tokens, generator_.layout().step_tokens), .depth = work_.depth};
    const Work middle{.depth = work_.depth + std::max(work_.tokens / 2 - drafted_, 0), .sequences = work_.sequences};
    const bool decodes = kind_ == Kind::decode;
    const TrialStep trial(generator_, decodes ? middle : chunk, sampling_, decodes ? drafted_ : 0);
    std::vector<KernelTime> kernels = generator_.runner().profile(trial.step());
    std::ranges::stable_sort(kernels, std::greater{}, &KernelTime::seconds);
    return kernels;
  }

 private:
  void start(int prompt, int generated) {
    for (int sequence = 0; sequence < work_.sequences; ++sequence) {
      Request request{.prompt = random_tokens(generator_.runner().model(), sequence, prompt),
                      .sampling = sampling_,
                      .max_tokens = generated,
                      .max_reused = work_.depth};
      request.sampling.settings.seed += static_cast<std::uint64_t>(sequence);
      generator_.start(std::move(request));
    }
  }

  void finish() {
    while (!generator_.idle()) {
      for (const Update& update : generator_.advance()) {
        if (update.ending == Ending::non_finite_logits) fail_on_non_finite_logits();
      }
    }
  }

  double time_run() {
    // A request for one token leaves exactly its prompt in the cache, and in any recurrent state.
    if (work_.depth > 0) {
      start(work_.depth, 1);
      finish();
    } else {
      generator_.reset();
    }
    if (kind_ == Kind::prefill) {
      start(work_.depth + work_.tokens, 1);
    } else {
      start(work_.depth + 1, work_.tokens);
    }
    const Clock::time_point begin = Clock::now();
    finish();
    return seconds_since(begin);
  }

  Generator& generator_;
  Work work_;
  Kind kind_;
  int drafted_;
  Sampling sampling_;
};

}  // namespace

std::vector<BenchmarkTest> run_tests(Generator& generator, const BenchmarkOptions& options) {
  std::vector<BenchmarkTest> tests = tests_for(options);
  for (BenchmarkTest& test : tests) {
    test.samples = Trial(generator, test.kind, test.work, options).measure(options);
  }
  // Last, since a profile drops the cached depth.
  for (BenchmarkTest& test : tests) {
    if (options.profile) test.kernels = Trial(generator, test.kind, test.work, options).profile();
  }
  return tests;
}

BenchmarkResult run_benchmark(const std::filesystem::path& model, const EngineOptions& engine,
                              const BenchmarkOptions& options) {
  const Clock::time_point start = Clock::now();
  EngineOptions chosen = engine;
  if (!engine.draft) chosen.speculate = engine.speculate.value_or(EngineOptions::Speculation::none);
  ModelSource source(model, chosen);
  const int positions = context_for(options, engine.context, source.checkpoint().config());
  Device device = select_device(engine);
  check_options(options, device);
  Purpose purpose{.context = positions, .options = {.step_tokens = options.chunk}};
  for (const BenchmarkTest& test : tests_for(options)) purpose.options.batches.push_back(test.work.batch());
  if (options.tune_seconds) purpose.options.batches.push_back(tuning_batch(positions));
  std::unique_ptr<Drafter> drafter = load_drafter(source, device, purpose);
  Generator generator = source.load_generator(device, purpose);
  generator.speculate(std::move(drafter));
  if (options.drafted > 0) generator.speculate(std::make_unique<RandomDrafter>(), options.drafted);

  BenchmarkResult result{.device = generator.runner().description(), .load_seconds = seconds_since(start)};
  if (options.tune_seconds)
    result.tuning = tune_kernels(generator, start + std::chrono::seconds(*options.tune_seconds));
  result.tests = run_tests(generator, options);
  result.memory = generator.runner().memory_use();
  return result;
}

}  // namespace scoria
