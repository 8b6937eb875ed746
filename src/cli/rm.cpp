// scoria rm: deletes a downloaded model.
#include "base/display.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "hub/names.hpp"
#include "hub/store.hpp"

namespace scoria::cli {
namespace {

class RemoveCommand final : public Command {
 public:
  Parameters parameters() override {
    return {{"MODEL", &name_, "owner/repo[:quant], as `scoria list` shows it"},
            {"--all", &all_, "Delete a repository even if it holds several models"},
            {"--json", &json_, "Print the freed bytes as JSON"}};
  }

  void run() override {
    if (all_ && !hub::require_model_name(name_).quant.empty()) {
      fail(ErrorKind::invalid_argument, "--all deletes a whole repository. Drop it, or the label.");
    }
    const std::uint64_t freed = hub::remove_model(name_, all_);
    if (json_) return print_json({{"freed", freed}});
    print_result(fmt::format("Freed {}.\n", human_size(freed)));
  }

 private:
  std::string name_;
  bool all_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_rm_command() {
  return std::make_unique<RemoveCommand>();
}

}  // namespace scoria::cli
