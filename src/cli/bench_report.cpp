#include "cli/bench_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/display.hpp"

namespace scoria::cli {
namespace {

using Kind = BenchmarkTest::Kind;

std::string name_of(Kind kind) {
  return kind == Kind::prefill ? "prefill" : "decode";
}

bool has_lists(const BenchmarkOptions& options) {
  return options.prefill.size() > 1 || options.depth.size() > 1 || options.sequences.size() > 1;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

double per_second(std::uint64_t count, const KernelTime& kernel) {
  return kernel.seconds > 0 ? static_cast<double>(count) / kernel.seconds : 0;
}

// JSON

void add_work(Json& report, const Work& work) {
  report["tokens"] = work.tokens;
  report["depth"] = work.depth;
  report["sequences"] = work.sequences;
}

void add_figures(Json& report, const std::string& prefix, const BenchmarkTest& test) {
  report[prefix + "tps"] = test.samples.empty() ? Json() : Json(median(test.samples));
  report[prefix + "samples"] = test.samples;
  for (const KernelTime& kernel : test.kernels) {
    report[prefix + "profile"].push_back({{"kernel", kernel.name},
                                          {"calls", kernel.calls},
                                          {"seconds", kernel.seconds},
                                          {"gb_per_second", per_second(kernel.bytes, kernel) / 1e9},
                                          {"tflop_per_second", per_second(kernel.flops, kernel) / 1e12}});
  }
}

Json tuning_json(const TunedStep& step) {
  Json report;
  add_work(report, step.work);
  report["kernels"] = Json::array();
  for (const TunedKernel& kernel : step.kernels) {
    report["kernels"].push_back({{"kernel", kernel.name},
                                 {"tile", kernel.tile},
                                 {"tried", kernel.tried},
                                 {"candidates", kernel.candidates},
                                 {"default_seconds", kernel.default_seconds},
                                 {"best_seconds", kernel.best_seconds}});
  }
  return report;
}

// Text

// What sets a step or a test apart from one of a single sequence in an empty cache.
std::string circumstances(const Work& work, bool with_depth) {
  return (work.sequences > 1 ? fmt::format(" of {} sequences", work.sequences) : "") +
         (with_depth && work.depth > 0 ? fmt::format(" at depth {}", work.depth) : "");
}

std::string tuning_table(const TunedStep& step) {
  const std::string title = fmt::format("Tuning a step of {} token{}{}", step.work.tokens,
                                        step.work.tokens == 1 ? "" : "s", circumstances(step.work, true));
  if (step.kernels.empty()) return title + ": no kernel was timed. More --tune-seconds may help.\n\n";
  std::string table = fmt::format("{}:\n{:>10} {:>10} {:>7}  kernel: tile\n", title, "default ms", "best ms", "tried");
  for (const TunedKernel& kernel : step.kernels) {
    table += fmt::format("{:10.3f} {:10.3f} {:>7}  {}: {}\n", kernel.default_seconds * 1e3, kernel.best_seconds * 1e3,
                         fmt::format("{}/{}", kernel.tried, kernel.candidates), kernel.name, kernel.tile);
  }
  return table + "\n";
}

std::string speed_line(const BenchmarkTest& test, bool in_list) {
  const auto [slowest, fastest] = std::ranges::minmax(test.samples);
  return fmt::format("{:8} {:.1f} tokens/s over {} tokens{} (median of {}, from {:.1f} to {:.1f})\n",
                     name_of(test.kind), median(test.samples), test.work.tokens, circumstances(test.work, in_list),
                     test.samples.size(), slowest, fastest);
}

std::string profile_table(const BenchmarkTest& test, bool in_list) {
  if (test.kernels.empty()) return {};
  double total = 0;
  for (const KernelTime& kernel : test.kernels) total += kernel.seconds;
  const std::string prompt =
      in_list && test.kind == Kind::prefill ? fmt::format(" for {} tokens", test.work.tokens) : "";
  std::string table = fmt::format("\nOne {} step{}{}, {:.3f} ms in kernels:\n", name_of(test.kind), prompt,
                                  circumstances(test.work, in_list), total * 1e3);
  table += fmt::format("{:>10} {:>6} {:>6} {:>10} {:>8} {:>8}  kernel\n", "ms", "share", "calls", "us/call", "GB/s",
                       "TFLOP/s");
  for (const KernelTime& kernel : test.kernels) {
    table +=
        fmt::format("{:10.3f} {:5.1f}% {:6} {:10.1f} {:8.1f} {:8.3f}  {}\n", kernel.seconds * 1e3,
                    total > 0 ? 100 * kernel.seconds / total : 0, kernel.calls, kernel.seconds * 1e6 / kernel.calls,
                    per_second(kernel.bytes, kernel) / 1e9, per_second(kernel.flops, kernel) / 1e12, kernel.name);
  }
  return table;
}

}  // namespace

Json bench_json(const BenchmarkResult& result, const BenchmarkOptions& options) {
  const Backend::MemoryUse& memory = result.memory;
  Json report{{"device", result.device},
              {"load_seconds", result.load_seconds},
              {"memory", {{"weights", memory.weights}, {"cache", memory.cache}, {"working", memory.working}}}};
  for (const TunedStep& step : result.tuning) report["tuning"].push_back(tuning_json(step));
  if (has_lists(options)) {
    for (const BenchmarkTest& test : result.tests) {
      Json entry{{"test", name_of(test.kind)}};
      add_work(entry, test.work);
      add_figures(entry, "", test);
      report["tests"].push_back(entry);
    }
    return report;
  }
  for (const Kind kind : {Kind::prefill, Kind::decode}) {
    const auto test = std::ranges::find(result.tests, kind, &BenchmarkTest::kind);
    add_figures(report, name_of(kind) + "_", test == result.tests.end() ? BenchmarkTest{} : *test);
  }
  return report;
}

std::string bench_text(const BenchmarkResult& result, const BenchmarkOptions& options) {
  std::string text;
  for (const TunedStep& step : result.tuning) text += tuning_table(step);
  const Backend::MemoryUse& memory = result.memory;
  text += fmt::format("device   {}\nload     {:.2f} s\nmemory   {} of weights, {} of cache, {} working\n",
                      result.device, result.load_seconds, human_size(memory.weights), human_size(memory.cache),
                      human_size(memory.working));
  for (const BenchmarkTest& test : result.tests) text += speed_line(test, has_lists(options));
  for (const BenchmarkTest& test : result.tests) text += profile_table(test, has_lists(options));
  return text;
}

}  // namespace scoria::cli
