// Times the CPU back end an op at a time, on random weights. SCORIA_CPU_KERNELS chooses the set of kernels.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "base/bytes.hpp"
#include "base/math.hpp"
#include "base/thread_pool.hpp"
#include "graph/fusion.hpp"
#include "graph/graph.hpp"
#include "selftest/random_weight.hpp"

namespace scoria::cpu {
namespace {

constexpr int kWidth = 2048;
constexpr std::size_t kPastCaches = std::size_t{1} << 30;  // bytes that no processor's caches hold

using Rate = benchmark::Counter;

std::vector<float> random_numbers(std::size_t count, float deviation = 1) {
  static std::mt19937 random(1);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> numbers(count);
  std::ranges::generate(numbers, [&] { return normal(random); });
  return numbers;
}

// Its rows repeat, since finding valid random blocks is slow.
Weight random_matrix(const WeightType& type, std::int64_t rows, int cols) {
  constexpr int kDistinct = 8;
  constexpr float kDeviation = 0.02F;
  std::mt19937 random(1);
  const Weight some = type.quantized()
                          ? selftest::random_blocks(random, type, kDistinct, cols, kDeviation)
                          : make_weight("", type, kDistinct, cols, random_numbers(kDistinct * cols, kDeviation));
  auto bytes = std::make_shared<std::vector<std::byte>>();
  bytes->reserve(rows * some.row_bytes());
  for (std::int64_t row = 0; row < rows; ++row) {
    bytes->insert(bytes->end(), some.row(row % kDistinct), some.row(row % kDistinct + 1));
  }
  return {"bench", &type, rows, cols, bytes->data(), bytes};
}

// A graph that is fed random rows, for one sequence.
class Subject {
 public:
  Subject(const Graph& graph, int threads, bool int8_cache = false)
      : plan_(fuse(graph.plan())),
        pages_(ceil_div(plan_.shape.depth, kPageTokens)),
        tokens_(plan_.shape.tokens),
        backend_(make_backend(
            {.cache = {.pages = {.whole = static_cast<int>(pages_.size())}, .states = 1, .int8 = int8_cache},
             .threads = threads})),
        program_(backend_->compile(plan_)),
        cols_(plan_.value(plan_.find<op::Input>()->out).cols),
        inputs_(random_numbers((tokens_.size() + kInputs) * cols_)) {
    std::iota(pages_.begin(), pages_.end(), 0);
  }

  // The counters are the back end's own count of the weights or cache that the step reads, and of its operations.
  void time(benchmark::State& state, std::int32_t position = 0) {
    const Step step{.spans = {{.first_position = position, .tokens = tokens_, .pages = {.whole = pages_}}}};
    double bytes = 0;
    double flops = 0;
    for (const KernelTime& kernel : program_->profile(step, next_input())) {
      bytes += static_cast<double>(kernel.bytes);
      flops += static_cast<double>(kernel.flops);
    }
    for ([[maybe_unused]] const auto iteration : state) program_->submit(step, next_input());
    state.counters["bytes"] = Rate(bytes, Rate::kIsIterationInvariantRate);
    state.counters["flops"] = Rate(flops, Rate::kIsIterationInvariantRate);
  }

  // Cache pages that were never written would all be one page of zeros.
  void fill_cache() {
    for (std::int32_t position = 0; position < plan_.shape.depth; ++position) {
      const Span span{.first_position = position, .tokens = std::span(tokens_).first(1), .pages = {.whole = pages_}};
      program_->submit({.spans = {span}}, next_input().first(cols_));
    }
  }

 private:
  static constexpr std::size_t kInputs = 256;

  std::span<const float> next_input() {
    return std::span(inputs_).subspan(steps_++ % kInputs * cols_, tokens_.size() * cols_);
  }

  Plan plan_;
  std::vector<std::int32_t> pages_;
  std::vector<TokenId> tokens_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Program> program_;
  std::size_t cols_;
  std::vector<float> inputs_;
  std::size_t steps_ = 0;
};

// The ceiling for decoding: each thread reads its share of a buffer, with the kernels' look-ahead.
void read_memory(benchmark::State& state, int threads) {
  const Buffer buffer(2 * kPastCaches, "the benchmark", Buffer::Pages::huge);
  const std::size_t share = buffer.bytes() / threads;
  ThreadPool pool(threads);
  pool.for_each(threads, [&](std::int64_t index) { std::fill_n(buffer.data() + index * share, share, std::byte{1}); });
  for ([[maybe_unused]] const auto iteration : state) {
    pool.for_each(threads, [&](std::int64_t index) {
      const std::byte* from = buffer.data() + index * share;
      std::uint64_t sum = 0;
      for (std::size_t at = 0; at + 64 <= share; at += 64) {
        __builtin_prefetch(from + at + 8192, 0, 2);
        sum += load_bytes<std::uint64_t>(from + at);
      }
      benchmark::DoNotOptimize(sum);
    });
  }
  state.counters["bytes"] = Rate(static_cast<double>(buffer.bytes()), Rate::kIsIterationInvariantRate);
}

void product(benchmark::State& state, int threads, const WeightType* type, int tokens) {
  const std::int64_t rows = tokens > kFewTokens ? 4 * kWidth : kPastCaches / type->bytes(kWidth) / 64 * 64;
  Graph graph({.tokens = tokens});
  graph.keep(linear(input(graph, kWidth), random_matrix(*type, rows, kWidth)));
  Subject(graph, threads).time(state);
}

// 32 heads of 64 on 8 KV heads, as in Llama 3.2 1B.
void attention(benchmark::State& state, int threads, bool int8_cache, int tokens) {
  constexpr int kDepth = 4096;
  Graph graph({.tokens = tokens, .depth = kDepth});
  const Tensor x = input(graph, kWidth);
  graph.keep(causal_attention(x, columns(x, 0, 512), columns(x, 512, 512), {.head_dim = 64, .scale = 0.125F}));
  Subject subject(graph, threads, int8_cache);
  subject.fill_cache();
  subject.time(state, kDepth - tokens);
}

// As in Qwen3-30B-A3B, but with four times the experts, so that they do not fit a cache.
void experts(benchmark::State& state, int threads, int tokens) {
  constexpr int kExperts = 512;
  constexpr int kHidden = 768;
  const Weight inward = random_matrix(weight_type("Q4_K"), 2 * kExperts * kHidden, kWidth);
  const Weight outward = random_matrix(weight_type("Q6_K"), kExperts * kWidth, kHidden);
  Mixture mixture{.chosen = 8};
  for (int expert = 0; expert < kExperts; ++expert) {
    mixture.experts.push_back({.gate = inward.slice_rows(2 * expert * kHidden, kHidden),
                               .up = inward.slice_rows((2 * expert + 1) * kHidden, kHidden),
                               .down = outward.slice_rows(expert * kWidth, kWidth)});
  }
  Graph graph({.tokens = tokens});
  const Tensor x = input(graph, kWidth + kExperts);
  graph.keep(mix_experts(columns(x, 0, kWidth), columns(x, kWidth, kExperts), mixture));
  Subject(graph, threads).time(state);
}

// 16 heads of 128, as in Qwen3.5 2B.
void delta_net(benchmark::State& state, int threads, int tokens) {
  const Weight rates = make_weight("rates", weight_type("F32"), 1, 16, std::vector(16, -0.1F));
  const DeltaNet net{
      .key_heads = 16, .value_heads = 16, .key_dim = 128, .value_dim = 128, .decay_rate = rates, .decay_bias = rates};
  Graph graph({.tokens = tokens});
  const Tensor x = input(graph, 3 * kWidth);
  const Tensor mixed = convolve_silu(x, random_matrix(weight_type("F32"), 3 * kWidth, 4), std::nullopt, 0);
  graph.keep(delta_rule(mixed, columns(x, 0, 16), columns(x, 16, 16), net, 0));
  Subject(graph, threads).time(state, 1);
}

void register_all(int threads) {
  const auto add = [&](const std::string& name, auto function, auto... arguments) {
    benchmark::RegisterBenchmark(fmt::format("{}/threads:{}", name, threads), function, threads, arguments...)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  };
  add("read_memory", read_memory);
  for (const int tokens : {1, 4, 512}) {
    for (const WeightType& type : weight_types())
      add(fmt::format("product/{}/tokens:{}", type.name, tokens), product, &type, tokens);
    add(fmt::format("attention/f16/tokens:{}", tokens), attention, false, tokens);
    add(fmt::format("attention/q8/tokens:{}", tokens), attention, true, tokens);
    add(fmt::format("experts/tokens:{}", tokens), experts, tokens);
    add(fmt::format("delta_net/tokens:{}", tokens), delta_net, tokens);
  }
}

}  // namespace
}  // namespace scoria::cpu

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("kernels", std::string(scoria::cpu::default_kernels()));
  scoria::cpu::register_all(1);
  if (scoria::available_cores() > 1) scoria::cpu::register_all(scoria::available_cores());
  benchmark::RunSpecifiedBenchmarks();
}
