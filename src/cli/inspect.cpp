// scoria inspect: a model's metadata and tensors as its files hold them, whether or not scoria can run it.
#include <fmt/ranges.h>

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/overloaded.hpp"
#include "cli/commands.hpp"
#include "cli/fit_report.hpp"
#include "cli/inference_flags.hpp"
#include "cli/model_argument.hpp"
#include "cli/terminal.hpp"
#include "cli/text_table.hpp"
#include "formats/model_files.hpp"

namespace scoria::cli {
namespace {

using Tensors = std::vector<StoredTensor>;

struct Totals {
  std::uint64_t tensors = 0;
  std::uint64_t parameters = 0;
  std::uint64_t bytes = 0;

  void add(const StoredTensor& tensor) {
    ++tensors;
    parameters += static_cast<std::uint64_t>(tensor.elements());
    bytes += tensor.bytes.size();
  }
};

std::set<std::string> file_names(const ModelFiles& files, const Tensors& tensors) {
  std::set<std::string> names;
  if (files.gguf() != nullptr) names.insert(files.path().string());
  for (const StoredTensor& tensor : tensors) names.insert(tensor.file->path().string());
  return names;
}

Json to_json(const GgufValue& value) {
  const auto list = [](const GgufArray& array) {
    Json elements = Json::array();
    for (const GgufValue& element : array.elements(array.size)) elements.push_back(to_json(element));
    return elements;
  };
  return std::visit(Overloaded{list, [](auto scalar) { return Json(scalar); }}, value);
}

Json metadata_json(const ModelFiles& files) {
  Json::object_t members;
  if (const GgufMetadata* metadata = files.gguf()) {
    members.reserve(metadata->entries().size());
    for (const auto& [key, value, stored] : metadata->entries()) members.emplace_back(key, to_json(value));
  } else if (const auto config = files.read_json("config.json")) {
    return config->json();
  }
  return members;
}

std::string json_report(const std::filesystem::path& path, const ModelFiles& files, const Tensors& tensors) {
  Totals totals;
  Json listed = Json::array();
  for (const StoredTensor& tensor : tensors) {
    totals.add(tensor);
    listed.push_back(
        {{"name", tensor.name}, {"type", tensor.type_name}, {"shape", tensor.shape}, {"bytes", tensor.bytes.size()}});
  }
  const Json report{
      {"format", files.gguf() != nullptr ? "gguf" : "safetensors"},
      {"path", path.string()},
      {"files", file_names(files, tensors)},
      {"parameters", totals.parameters},
      {"bytes", totals.bytes},
      {"metadata", metadata_json(files)},
      {"tensors", std::move(listed)},
  };
  return json_text(report) + '\n';
}

Table metadata_table(const ModelFiles& files) {
  Table table;
  if (const GgufMetadata* metadata = files.gguf()) {
    for (const auto& [key, value, stored] : metadata->entries()) table.push_back({printable(key), describe(value)});
  } else if (const auto config = files.read_json("config.json")) {
    for (const auto& [key, value] : config->json().items()) {
      if (!value.is_object() || value.empty()) {
        table.push_back({printable(key), describe(value)});
        continue;
      }
      for (const auto& [inner_key, inner] : value.items()) {
        table.push_back({fmt::format("{}.{}", printable(key), printable(inner_key)), describe(inner)});
      }
    }
  }
  return table;
}

std::string text_report(const ModelFiles& files, const Tensors& tensors) {
  Table names;
  for (const std::string& name : file_names(files, tensors)) names.push_back({printable(name)});

  Table listed;
  Totals all;
  std::map<std::string, Totals> by_type;
  for (const StoredTensor& tensor : tensors) {
    listed.push_back(
        {printable(tensor.name), tensor.type_name, fmt::format("{}", tensor.shape), human_size(tensor.bytes.size())});
    by_type[tensor.type_name + (tensor.type == nullptr ? " (unsupported)" : "")].add(tensor);
    all.add(tensor);
  }

  Table totals{{"type", "tensors", "parameters", "size"}};
  const auto add_totals = [&](const std::string& label, const Totals& sum) {
    totals.push_back({label, fmt::to_string(sum.tensors), fmt::to_string(sum.parameters), human_size(sum.bytes)});
  };
  for (const auto& [type, sum] : by_type) add_totals(type, sum);
  add_totals("all", all);

  return fmt::format("{}\n{}\n{}\n{}", section("Files", names), section("Metadata", metadata_table(files)),
                     section("Tensors", listed), section("Totals", totals));
}

class InspectCommand final : public Command {
 public:
  Parameters parameters() override {
    return Parameters{model_.parameter(),
                      {"--json", &json_, "Print JSON, with every value in full"},
                      {"--fit", &fit_, "Show instead how the model would be made to fit, under the flags below"}} +
           engine_.parameters();
  }

  void run() override {
    if (fit_) return print_result(fit_report(model_.locate(), engine_.options(), json_));
    if (engine_ != EngineFlags{}) {
      fail(ErrorKind::invalid_argument, "The flags for running a model are for --fit. Add that, or drop them.");
    }
    const std::filesystem::path path = model_.locate();
    const ModelFiles files(path);
    const Tensors tensors = files.read_tensors();
    print_result(json_ ? json_report(path, files, tensors) : text_report(files, tensors));
  }

 private:
  ModelArgument model_;
  EngineFlags engine_;
  bool fit_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() {
  return std::make_unique<InspectCommand>();
}

}  // namespace scoria::cli
