// Speed as llama-bench defines it, measured through the token loop that replies use. It needs no tokenizer.
#pragma once

#include <filesystem>
#include <scoria/options.hpp>
#include <string>
#include <vector>

#include "graph/backend.hpp"

namespace scoria {

class Generator;

struct BenchmarkOptions {
  int prefill = 512;  // random tokens, with one output; 0 skips the part
  int decode = 128;   // steps of one token; 0 skips the part
  int depth = 0;      // tokens in the cache before either
  int repetitions = 5;
  SamplingOptions sampling;  // greedy if empty; the model's defaults play no part
  bool profile = false;
};

struct BenchmarkPart {
  std::vector<double> samples;      // tokens per second
  std::vector<KernelTime> kernels;  // of one step, slowest first
};

struct BenchmarkResult {
  std::string device;
  double load_seconds = 0;
  Backend::MemoryUse memory;  // after all runs
  BenchmarkPart prefill;
  BenchmarkPart decode;
};

BenchmarkResult run_benchmark(Generator& generator, const BenchmarkOptions& options);

// Loads the model first. Without `engine.context`, the context is just large enough.
BenchmarkResult run_benchmark(const std::filesystem::path& model, const EngineOptions& engine,
                              const BenchmarkOptions& options);

}  // namespace scoria
