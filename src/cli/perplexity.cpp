// scoria perplexity: how well a model predicts a text.
#include "api/perplexity.hpp"

#include <chrono>

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/file_argument.hpp"
#include "cli/inference_flags.hpp"
#include "cli/json_output.hpp"
#include "cli/model_argument.hpp"

namespace scoria::cli {
namespace {

// A line after the first step, and then one every few seconds.
class ProgressLines {
 public:
  void operator()(const PerplexityResult& so_far, std::int64_t all_tokens) {
    const Clock::time_point now = Clock::now();
    if (!shown_) log_info("Running on {}.", so_far.device);
    if (shown_ && now - *shown_ < std::chrono::seconds(5)) return;
    shown_ = now;
    log_info("{} of {} tokens; perplexity so far {:.4f}", so_far.tokens, all_tokens, so_far.perplexity);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<Clock::time_point> shown_;
};

Json as_json(const PerplexityResult& result) {
  Json report{{"perplexity", result.perplexity},
              {"tokens", result.tokens},
              {"windows", result.windows},
              {"context", result.context},
              {"device", result.device}};
  if (const auto& comparison = result.comparison) {
    report["against_perplexity"] = comparison->perplexity;
    report["kl_divergence"] = comparison->kl_divergence;
    report["top_token_agreement"] = comparison->top_token_agreement;
  }
  return report;
}

std::string as_text(const PerplexityResult& result) {
  std::string text = fmt::format("perplexity     {:.4f}\n", result.perplexity);
  if (const auto& comparison = result.comparison) {
    text += fmt::format("against        {:.4f}\nKL divergence  {:.4g} nats a token\nsame top token {:.2f}%\n",
                        comparison->perplexity, comparison->kl_divergence, 100 * comparison->top_token_agreement);
  }
  return text + fmt::format("tokens         {}, in {} window{} of up to {}\n", result.tokens, result.windows,
                            result.windows == 1 ? "" : "s", result.context);
}

class PerplexityCommand final : public Command {
 public:
  Parameters parameters() override {
    return Parameters{
               model_.parameter(),
               {"FILE", &file_, "The text to predict"},
               {"--against", &against_, "A model to compare with, such as the same one unquantized"},
               {"--json", &json_, "Print JSON"},
           } +
           engine_.parameters("Tokens in a window of the text");
  }

  void run() override {
    const std::string text = read_file_argument(file_);
    const std::filesystem::path model = model_.locate();
    std::optional<std::filesystem::path> reference;
    if (against_) reference = ModelArgument{*against_}.locate();
    const PerplexityResult result = measure_perplexity(model, reference, text, engine_.options(), ProgressLines());
    if (json_) {
      print_json(as_json(result));
    } else {
      print_result(as_text(result));
    }
  }

 private:
  ModelArgument model_;
  std::string file_;
  std::optional<std::string> against_;
  EngineFlags engine_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_perplexity_command() {
  return std::make_unique<PerplexityCommand>();
}

}  // namespace scoria::cli
