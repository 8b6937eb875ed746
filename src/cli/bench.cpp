#include <algorithm>

#include "base/error.hpp"
#include "cli/bench_report.hpp"
#include "cli/commands.hpp"
#include "cli/inference_flags.hpp"
#include "cli/list_argument.hpp"
#include "cli/model_argument.hpp"
#include "engine/sampling.hpp"

namespace scoria::cli {
namespace {

// With the benchmark that follows, that stays under a minute on most cards.
constexpr int kTuneSeconds = 45;
constexpr double kWarmUpSeconds = 0.3;

class BenchCommand final : public Command {
 public:
  Parameters parameters() override {
    return Parameters{
               model_.parameter(),
               {"--prefill", &prefill_, "Tokens of prompt, or a list such as 512,4096; 0 skips this part"},
               {"--decode", &options_.decode, "Tokens to generate; 0 skips this part"},
               {"--depth", &depth_, "Tokens that are in the cache before each run, or a list"},
               {"--sequences", &sequences_, "Replies that decode together, or a list"},
               {"--drafted", &options_.drafted, "Each step of decoding also checks this many wrong guesses"},
               {.name = "--repetitions",
                .target = &options_.repetitions,
                .help = "Runs after the warm-up",
                .minimum = 1},
               {.name = "--chunk", .target = &options_.chunk, .help = "The most tokens in one step", .minimum = 1},
               {"--profile", &options_.profile, "Also time each kernel of one step"},
               {"--tune", &tune_, "First find this GPU's fastest tiles for the model, and keep them for later runs"},
               {.name = "--tune-seconds",
                .target = &options_.tune_seconds,
                .help = fmt::format("Tune for this long, loading included (--tune takes {})", kTuneSeconds),
                .minimum = 1},
               {"--json", &json_, "Print JSON"},
           } +
           engine_.parameters() + speculation_.parameters("none") + sampling_parameters(options_.sampling);
  }

  void run() override {
    options_.prefill = parse_list("--prefill", prefill_, 0);
    options_.depth = parse_list("--depth", depth_, 0);
    options_.sequences = parse_list("--sequences", sequences_, 1);
    if (tune_ && !options_.tune_seconds) options_.tune_seconds = kTuneSeconds;
    if (std::ranges::max(options_.prefill) == 0 && options_.decode == 0) {
      fail(ErrorKind::invalid_argument, "--prefill and --decode are both 0. Give one of them some tokens.");
    }
    check_sampling(options_.sampling);
    if (options_.drafted > 0 && (speculation_.source || speculation_.draft)) {
      fail(ErrorKind::invalid_argument, "--drafted makes its own guesses. Drop it, or --speculate and --draft.");
    }
    EngineOptions engine = engine_.options();
    speculation_.apply_to(engine);
    const BenchmarkResult result = run_benchmark(model_.locate(), engine, options_);
    if (json_) {
      print_json(bench_json(result, options_));
    } else {
      print_result(bench_text(result, options_));
    }
  }

 private:
  ModelArgument model_;
  EngineFlags engine_;
  SpeculationFlags speculation_;
  BenchmarkOptions options_{.warm_up_seconds = kWarmUpSeconds};
  std::string prefill_ = std::to_string(options_.prefill.front());
  std::string depth_ = std::to_string(options_.depth.front());
  std::string sequences_ = std::to_string(options_.sequences.front());
  bool tune_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() {
  return std::make_unique<BenchCommand>();
}

}  // namespace scoria::cli
