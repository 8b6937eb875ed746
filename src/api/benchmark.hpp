// Speed as llama-bench and llama-batched-bench define it, measured through the token loop that replies use. It needs no
// tokenizer.
#pragma once

#include <filesystem>
#include <optional>
#include <scoria/options.hpp>
#include <string>
#include <vector>

#include "engine/kernel_tuning.hpp"

namespace scoria {

// At each depth, every prefill is a test, and so is decoding with every number of sequences.
struct BenchmarkOptions {
  std::vector<int> prefill{512};  // random tokens of one sequence, with one output; 0 is skipped
  int decode = 128;               // steps of one token a sequence; 0 is skipped
  std::vector<int> depth{0};      // tokens that each sequence has in the cache before either
  std::vector<int> sequences{1};  // that decode together
  int drafted = 0;                // wrong guesses that each step of decoding checks besides, for each sequence
  int repetitions = 5;
  double warm_up_seconds = 0;  // of further runs after the first: a GPU lowers its clocks while kernels compile
  // The model's defaults play no part. Unless a temperature is given, one sequence is greedy, and several draw at 1:
  // replies that all fell into the same token would share their experts.
  SamplingOptions sampling;
  bool profile = false;
  std::optional<int> chunk;         // LoadOptions::step_tokens
  std::optional<int> tune_seconds;  // tunes the kernels first, until this long after the start of the load
};

struct BenchmarkTest {
  enum class Kind : std::uint8_t { prefill, decode };

  Kind kind = Kind::prefill;
  Work work;
  std::vector<double> samples;      // tokens per second, of all sequences together
  std::vector<KernelTime> kernels;  // of one step, slowest first
};

struct BenchmarkResult {
  std::string device;
  double load_seconds = 0;
  Backend::MemoryUse memory;  // after all runs
  std::vector<TunedStep> tuning;
  std::vector<BenchmarkTest> tests;
};

// The generator's cache must have room for the tests.
std::vector<BenchmarkTest> run_tests(Generator& generator, const BenchmarkOptions& options);

// It speculates only if `engine` names a source. Without `engine.context`, the context is just large enough; or for
// tuning, at least the one that replies get.
BenchmarkResult run_benchmark(const std::filesystem::path& model, const EngineOptions& engine,
                              const BenchmarkOptions& options);

}  // namespace scoria
