// scoria pull: downloads a model ahead of its use.
#include <algorithm>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/memory_flag.hpp"
#include "cli/progress_bar.hpp"
#include "hub/hub.hpp"

namespace scoria::cli {
namespace {

class PullCommand final : public Command {
 public:
  Parameters parameters() override {
    return {{"MODEL", &name_, "owner/repo[:quant] on Hugging Face; with no quant, the best that fits"},
            memory_.parameter(),
            {"--json", &json_, "Print the path as JSON"}};
  }

  void run() override {
    const MemoryBudget budget = memory_.budget();
    const std::filesystem::path path = hub::pull(
        name_, [&](std::span<const hub::Quantization> ranked) { return best_within(budget, ranked); }, progress_bar());
    if (json_) return print_json({{"path", path.string()}});
    print_result(without_controls(path.string()) + '\n');
  }

 private:
  std::string best_within(const MemoryBudget& budget, std::span<const hub::Quantization> ranked) const {
    const auto best = std::ranges::find_if(ranked, [&](const auto& one) { return budget.holds(one.size); });
    if (best == ranked.end()) {
      const hub::Quantization& least = *std::ranges::min_element(ranked, {}, &hub::Quantization::size);
      fail(ErrorKind::out_of_memory,
           "No file of {} fits the {} of {}: the smallest needs about {}. Pull {} to get it anyway.", name_,
           human_size(budget.bytes), budget.source, human_size(memory_needed(least.size)),
           in_quotes(name_ + ':' + least.label));
    }
    log_info("{} ({}) is the best that fits the {} of {}.", in_quotes(best->label), human_size(best->size),
             human_size(budget.bytes), budget.source);
    return best->label;
  }

  std::string name_;
  MemoryFlag memory_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_pull_command() {
  return std::make_unique<PullCommand>();
}

}  // namespace scoria::cli
