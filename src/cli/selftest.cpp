#include "selftest/selftest.hpp"

#include <fmt/ranges.h>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/thread_pool.hpp"
#include "cli/commands.hpp"
#include "cli/inference_flags.hpp"
#include "cli/json_output.hpp"
#include "cli/model_argument.hpp"
#include "cli/terminal.hpp"
#include "engine/determinism_check.hpp"
#include "engine/device_choice.hpp"
#include "engine/devices.hpp"

namespace scoria::cli {
namespace {

// One set of kernels.
struct Round {
  std::string name;
  EngineOptions options;
  selftest::Arithmetic arithmetic = selftest::Arithmetic::f32;
  std::string_view only;  // the start of the names of its cases
};

// The CPU and the fp32 tier get a round for each precision.
std::vector<Round> ordinary_rounds(EngineOptions options) {
  const bool cpu_only = options.backend == EngineOptions::Backend::cpu;
  const DeviceChoice choice = choose_device(cpu_only ? vulkan::DeviceList{} : find_gpus(), options);
  if (!choice.gpu) {
    Round exact{.name = "exact", .options = options};
    exact.options.precision = EngineOptions::Precision::exact;
    return {exact, {"cpu", options, selftest::Arithmetic::reduced}};
  }

  std::vector<Round> rounds;
  for (const Tier tier : choice.tier ? std::vector{*choice.tier} : choice.gpu->tiers) {
    options.device = choice.gpu->index;
    options.tier = name_of(tier);
    if (tier == Tier::fp32) {
      rounds.push_back({.name = "exact", .options = options});
      rounds.back().options.precision = EngineOptions::Precision::exact;
    }
    rounds.push_back({*options.tier, options, selftest::arithmetic_of(tier, Precision::fast)});
  }
  return rounds;
}

// The constant-time sampler has the same kernels in every tier, so one more round covers it.
std::vector<Round> rounds_for(const EngineOptions& options) {
  std::vector<Round> rounds = ordinary_rounds(options);
  Round constant = rounds.front();
  constant.name = "constant";
  constant.options.constant_time = true;
  constant.only = "sampler/";
  rounds.push_back(std::move(constant));
  return rounds;
}

void print_line(const Round& round, const selftest::Result& result) {
  print_result(fmt::format("{:<4} {:<8} {:<36} error {:<7.1e} bound {:.1e}\n", result.passed() ? "ok" : "FAIL",
                           round.name, result.name, result.error, result.bound));
  if (!result.passed()) print_result(fmt::format("     {}\n     {}\n", result.detail, fmt::join(result.kernels, "; ")));
}

void print_line(const Round& round, const Repetition& result) {
  print_result(fmt::format("{:<4} {:<8} {:<36} {} tokens cached\n", result.fault.empty() ? "ok" : "FAIL", round.name,
                           result.name, result.cached_tokens));
  if (!result.fault.empty()) print_result(fmt::format("     {}\n", result.fault));
}

Json to_json(const Round& round, const Repetition& result) {
  return {{"tier", round.name},
          {"name", result.name},
          {"passed", result.fault.empty()},
          {"detail", result.fault},
          {"cached_tokens", result.cached_tokens}};
}

// An infinite error becomes null.
Json to_json(const Round& round, const selftest::Result& result) {
  return {{"tier", round.name},    {"name", result.name},     {"passed", result.passed()}, {"error", result.error},
          {"bound", result.bound}, {"detail", result.detail}, {"kernels", result.kernels}};
}

class SelftestCommand final : public Command {
 public:
  Parameters parameters() override {
    return Parameters{{"FILTER", &filter_, "Run only the cases whose name contains this"}} +
           engine_.device.parameters() +
           Parameters{
               {"--determinism", &model_, "Check instead that --deterministic keeps this model's logits bit-equal"},
               engine_.deterministic_batch_parameter(),
               {"--json", &json_, "Print JSON"}};
  }

  void run() override {
    if (filter_ && !model_ && selftest::case_names(*filter_).empty()) {
      fail(ErrorKind::invalid_argument, "No case's name contains {}. Try product, attention or sampler.",
           in_quotes(*filter_));
    }
    const EngineOptions options = engine_.options();
    if (!model_ && (options.deterministic || !options.further_devices.empty())) {
      fail(ErrorKind::invalid_argument,
           "--deterministic-batch and a list of devices are for --determinism MODEL. Add that, or drop them.");
    }
    for (const Round& round : rounds_for(options)) {
      if (model_) {
        repeat_requests(round);
      } else {
        run_round(round);
      }
    }
    if (json_) print_json({{"passed", failures_ == 0}, {"results", results_}});
    if (failures_ > 0) {
      fail(ErrorKind::device, "{} of {} checks failed. Update the driver, or use a --tier or --backend that passes.",
           failures_, results_.size());
    }
    log_info("All {} checks passed.", results_.size());
  }

 private:
  void run_round(const Round& round) {
    std::vector<std::string> names = selftest::case_names(filter_.value_or(""));
    const bool is_exact = round.options.precision == EngineOptions::Precision::exact;
    std::erase_if(names, [&](const std::string& name) {
      return !name.starts_with(round.only) || (is_exact && name.starts_with(selftest::kInt8Cases));
    });
    if (names.empty()) return;
    const auto open = [&](const CacheShape& cache, Precision /*in the options*/) {
      std::unique_ptr<Backend> backend = select_unchecked_device(round.options).open(cache);
      log_info("Testing {}{}", backend->description(), cache.int8 ? ", with an int8 cache" : "");
      return backend;
    };
    const auto report = [&](const selftest::Result& result) {
      results_.push_back(to_json(round, result));
      failures_ += result.passed() ? 0 : 1;
      if (!json_) print_line(round, result);
    };
    selftest::run_named({.make_backend = open,
                         .precision = is_exact ? Precision::exact : Precision::fast,
                         .arithmetic = round.arithmetic},
                        names, report);
  }

  void repeat_requests(const Round& round) {
    const Checkpoint checkpoint{ModelFiles(ModelArgument{model_.value()}.locate())};
    EngineOptions options = round.options;
    options.deterministic = true;
    const Device device = select_unchecked_device(options);
    options.threads = options.threads.value_or(available_threads()) == 3 ? 2 : 3;
    const auto report = [&](const Repetition& result) {
      results_.push_back(to_json(round, result));
      failures_ += result.fault.empty() ? 0 : 1;
      if (!json_) print_line(round, result);
    };
    if (check_determinism(checkpoint, device, select_unchecked_device(options), filter_.value_or(""), report) == 0) {
      fail(ErrorKind::invalid_argument, "No circumstance's name contains {}. Try cached, beside or chunks.",
           in_quotes(filter_.value_or("")));
    }
  }

  std::optional<std::string> filter_;
  std::optional<std::string> model_;
  EngineFlags engine_;
  bool json_ = false;

  Json results_ = Json::array();
  int failures_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_selftest_command() {
  return std::make_unique<SelftestCommand>();
}

}  // namespace scoria::cli
