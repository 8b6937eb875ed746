#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "api/benchmark.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/inference_flags.hpp"
#include "cli/json_output.hpp"
#include "cli/model_argument.hpp"
#include "engine/sampling.hpp"

namespace scoria::cli {
namespace {

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

double per_second(std::uint64_t count, const KernelTime& kernel) {
  return kernel.seconds > 0 ? static_cast<double>(count) / kernel.seconds : 0;
}

void add_part(Json& report, const std::string& name, const BenchmarkPart& part) {
  report[name + "_tps"] = part.samples.empty() ? Json() : Json(median(part.samples));
  report[name + "_samples"] = part.samples;
  for (const KernelTime& kernel : part.kernels) {
    report[name + "_profile"].push_back({{"kernel", kernel.name},
                                         {"calls", kernel.calls},
                                         {"seconds", kernel.seconds},
                                         {"gb_per_second", per_second(kernel.bytes, kernel) / 1e9},
                                         {"tflop_per_second", per_second(kernel.flops, kernel) / 1e12}});
  }
}

Json as_json(const BenchmarkResult& result) {
  const Backend::MemoryUse& memory = result.memory;
  Json report{{"device", result.device},
              {"load_seconds", result.load_seconds},
              {"memory", {{"weights", memory.weights}, {"cache", memory.cache}, {"working", memory.working}}}};
  add_part(report, "prefill", result.prefill);
  add_part(report, "decode", result.decode);
  return report;
}

std::string speed_line(std::string_view name, int tokens, const BenchmarkPart& part) {
  if (part.samples.empty()) return {};
  const auto [slowest, fastest] = std::ranges::minmax(part.samples);
  return fmt::format("{:8} {:.1f} tokens/s over {} tokens (median of {}, from {:.1f} to {:.1f})\n", name,
                     median(part.samples), tokens, part.samples.size(), slowest, fastest);
}

std::string profile_table(std::string_view name, const BenchmarkPart& part) {
  if (part.kernels.empty()) return {};
  double total = 0;
  for (const KernelTime& kernel : part.kernels) total += kernel.seconds;
  std::string table =
      fmt::format("\nOne {} step, {:.3f} ms in kernels:\n{:>10} {:>6} {:>6} {:>10} {:>8} {:>8}  kernel\n", name,
                  total * 1e3, "ms", "share", "calls", "us/call", "GB/s", "TFLOP/s");
  for (const KernelTime& kernel : part.kernels) {
    table +=
        fmt::format("{:10.3f} {:5.1f}% {:6} {:10.1f} {:8.1f} {:8.3f}  {}\n", kernel.seconds * 1e3,
                    total > 0 ? 100 * kernel.seconds / total : 0, kernel.calls, kernel.seconds * 1e6 / kernel.calls,
                    per_second(kernel.bytes, kernel) / 1e9, per_second(kernel.flops, kernel) / 1e12, kernel.name);
  }
  return table;
}

std::string as_text(const BenchmarkResult& result, const BenchmarkOptions& options) {
  const Backend::MemoryUse& memory = result.memory;
  return fmt::format("device   {}\nload     {:.2f} s\nmemory   {} of weights, {} of cache, {} working\n", result.device,
                     result.load_seconds, human_size(memory.weights), human_size(memory.cache),
                     human_size(memory.working)) +
         speed_line("prefill", options.prefill, result.prefill) + speed_line("decode", options.decode, result.decode) +
         profile_table("prefill", result.prefill) + profile_table("decode", result.decode);
}

class BenchCommand final : public Command {
 public:
  Parameters parameters() override {
    return Parameters{
               model_.parameter(),
               {"--prefill", &options_.prefill, "Tokens of prompt; 0 skips this part"},
               {"--decode", &options_.decode, "Tokens to generate; 0 skips this part"},
               {"--depth", &options_.depth, "Tokens that are in the cache before each run"},
               {.name = "--repetitions",
                .target = &options_.repetitions,
                .help = "Runs after one warm-up",
                .minimum = 1},
               {"--profile", &options_.profile, "Also time each kernel of one step"},
               {"--json", &json_, "Print JSON"},
           } +
           engine_.parameters() + sampling_parameters(options_.sampling);
  }

  void run() override {
    if (options_.prefill == 0 && options_.decode == 0) {
      fail(ErrorKind::invalid_argument, "--prefill and --decode are both 0. Give one of them some tokens.");
    }
    check_sampling(options_.sampling);
    const BenchmarkResult result = run_benchmark(model_.locate(), engine_.options(), options_);
    if (json_) {
      print_json(as_json(result));
    } else {
      print_result(as_text(result, options_));
    }
  }

 private:
  ModelArgument model_;
  EngineFlags engine_;
  BenchmarkOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() {
  return std::make_unique<BenchCommand>();
}

}  // namespace scoria::cli
