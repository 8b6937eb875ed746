// scoria list: the models that have been downloaded.
#include <algorithm>
#include <map>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/memory_flag.hpp"
#include "cli/text_table.hpp"
#include "hub/store.hpp"
#include "models/checkpoint.hpp"

namespace scoria::cli {
namespace {

struct Contents {
  std::uint64_t size = 0;
  std::string type;     // of most of its bytes
  std::string problem;  // why scoria cannot run it
};

Contents read_contents(const std::filesystem::path& path) {
  Contents contents;
  try {
    const ModelFiles files(path);
    for (const auto& file : files.contents()) contents.size += file.bytes.size();
    std::map<std::string, std::uint64_t> bytes_by_type;
    for (const StoredTensor& tensor : files.read_tensors()) bytes_by_type[tensor.type_name] += tensor.bytes.size();
    const auto most = std::ranges::max_element(bytes_by_type, {}, [](const auto& entry) { return entry.second; });
    if (most != bytes_by_type.end()) contents.type = most->first;
    const Checkpoint runnable(files, std::nullopt);
  } catch (const Error& error) {
    contents.problem = error.what();
  }
  return contents;
}

class ListCommand final : public Command {
 public:
  Parameters parameters() override {
    return {memory_.parameter(), {"--json", &json_, "Print JSON, with each model's path and any problem"}};
  }

  void run() override {
    const MemoryBudget budget = memory_.budget();
    Json models = Json::array();
    Table table{{"NAME", "SIZE", "TYPE", "FITS"}};
    for (const auto& [name, path] : hub::stored_models()) {
      const auto [size, type, problem] = read_contents(path);
      const bool fits = problem.empty() && budget.holds(size);
      models.push_back({{"name", name},
                        {"path", path.string()},
                        {"size", size},
                        {"type", type},
                        {"fits", fits},
                        {"problem", problem.empty() ? Json() : Json(problem)}});
      table.push_back({printable(name), size > 0 ? human_size(size) : "", printable(type),
                       fits              ? "yes"
                       : problem.empty() ? "no"
                                         : "cannot run"});
    }
    if (json_) return print_json({{"memory", budget.bytes}, {"models", std::move(models)}});
    if (models.empty()) return log_info("No model has been downloaded. `scoria pull owner/repo` gets one.");
    print_result(section(fmt::format("Models, against the {} of {}", human_size(budget.bytes), budget.source), table));
  }

 private:
  MemoryFlag memory_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_list_command() {
  return std::make_unique<ListCommand>();
}

}  // namespace scoria::cli
