// scoria verify: a model's root, from its bytes, and whether a trusted publisher has signed it.
#include <fmt/ranges.h>

#include <set>

#include "base/display.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/model_argument.hpp"
#include "cli/text_table.hpp"
#include "formats/folder_layout.hpp"
#include "formats/model_files.hpp"
#include "trust/manifest.hpp"

namespace scoria::cli {
namespace {

namespace fs = std::filesystem;

struct Report {
  Json metadata;
  std::vector<trust::HashedPart> files;
  trust::Digest root{};
  fs::path manifest_file;
  std::optional<trust::Verdict> verdict;  // nothing if there is no manifest, and none was asked for
};

// Null unless the model states it as a string.
Json stated(const ModelFiles& files, std::string_view gguf_key, std::string_view config_key) {
  if (const GgufMetadata* gguf = files.gguf()) {
    const auto* text = std::get_if<std::string_view>(gguf->find(gguf_key));
    return text != nullptr ? Json(*text) : Json();
  }
  const std::optional<JsonFields> config = files.read_json(kConfigFile);
  const Json* value = config ? config->find(config_key) : nullptr;
  return value != nullptr && value->is_string() ? *value : Json();
}

Json metadata_of(const ModelFiles& files) {
  const std::vector<StoredTensor> tensors = files.read_tensors();
  std::uint64_t parameters = 0;
  std::set<std::string> types;
  for (const StoredTensor& tensor : tensors) {
    parameters += static_cast<std::uint64_t>(tensor.elements());
    types.insert(tensor.type_name);
  }
  return {{"format", files.gguf() != nullptr ? "gguf" : "safetensors"},
          {"name", stated(files, "general.name", "_name_or_path")},
          {"architecture", stated(files, "general.architecture", "model_type")},
          {"tensors", tensors.size()},
          {"parameters", parameters},
          {"types", types}};
}

Json verdict_json(const trust::Verdict& verdict, const fs::path& file) {
  Json changes = Json::array();
  for (const auto& [kind, name, state] : verdict.changes) {
    changes.push_back({{"kind", kind}, {"name", name}, {"state", state}});
  }
  const std::optional<trust::Manifest>& manifest = verdict.manifest;
  return {{"file", file.string()},
          {"key", manifest ? Json(trust::fingerprint(manifest->key)) : Json()},
          {"claimed_publisher", manifest ? Json(manifest->publisher) : Json()},
          {"trusted_as", verdict.trusted_as ? Json(*verdict.trusted_as) : Json()},
          {"changes", std::move(changes)},
          {"failure", verdict.failure.empty() ? Json() : Json(verdict.failure)}};
}

Json as_json(const Report& report) {
  const std::optional<trust::Verdict>& verdict = report.verdict;
  return {{"root", trust::to_hex(report.root)},
          {"signed", verdict && verdict->failure.empty()},
          {"metadata", report.metadata},
          {"files", trust::parts_json(report.files)},
          {"manifest", verdict ? verdict_json(*verdict, report.manifest_file) : Json()}};
}

std::string verdict_text(const trust::Verdict& verdict, const fs::path& file) {
  Table facts{{"file", printable(file.string())}};
  if (verdict.manifest) {
    facts.push_back({"key", trust::fingerprint(verdict.manifest->key)});
    facts.push_back({"trusted", verdict.trusted_as ? "as " + in_quotes(*verdict.trusted_as) : "no"});
    facts.push_back({"claims to be", in_quotes(verdict.manifest->publisher)});
  }
  facts.push_back({"result", verdict.failure.empty() ? "both signatures hold, and the model matches" : "FAILED"});

  Table changes;
  for (const auto& [kind, name, state] : verdict.changes) {
    changes.push_back({std::string(state), std::string(kind), printable(name)});
  }
  return section("Manifest", facts) + (changes.empty() ? "" : '\n' + section("Changes", changes));
}

std::string as_text(const Report& report) {
  Table model{{"root", trust::to_hex(report.root)}};
  for (const auto& [key, value] : report.metadata.items()) {
    if (value.is_string()) model.push_back({key, printable(value.get<std::string>())});
    if (value.is_number()) model.push_back({key, value.dump()});
    if (value.is_array()) model.push_back({key, fmt::to_string(fmt::join(value.get<Table::value_type>(), " "))});
  }
  Table files;
  for (const trust::HashedPart& file : report.files) {
    files.push_back({trust::to_hex(file.hash), human_size(file.size), printable(file_label(file, files.size()))});
  }
  const std::string manifest = report.verdict
                                   ? verdict_text(*report.verdict, report.manifest_file)
                                   : fmt::format("Not signed: there is no {}.\n", quoted_path(report.manifest_file));
  return fmt::format("{}\n{}\n{}", section("Model", model), section("Files", files), manifest);
}

class VerifyCommand final : public Command {
 public:
  Parameters parameters() override {
    return {model_.parameter(),
            {"--manifest", &manifest_, "Check this manifest, not the one beside the model"},
            {"--require-signed", &require_signed_, "Fail also if there is no manifest"},
            {"--json", &json_, "Print JSON"}};
  }

  void run() override {
    const ModelFiles files(model_.locate());
    Report report{.metadata = metadata_of(files), .files = trust::hash_files(files)};
    report.root = trust::root_of(report.files);
    report.manifest_file = manifest_ ? fs::path(*manifest_) : trust::default_manifest_file(files);
    std::error_code ignored;
    const bool is_absent = fs::symlink_status(report.manifest_file, ignored).type() == fs::file_type::not_found;
    if (manifest_ || require_signed_ || !is_absent) {
      report.verdict = trust::check_manifest(files, report.root, report.manifest_file);
    }

    if (json_) {
      print_json(as_json(report));
    } else {
      print_result(as_text(report));
    }
    if (report.verdict && !report.verdict->failure.empty()) throw Error(ErrorKind::bad_file, report.verdict->failure);
  }

 private:
  ModelArgument model_;
  std::optional<std::string> manifest_;
  bool require_signed_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_verify_command() {
  return std::make_unique<VerifyCommand>();
}

}  // namespace scoria::cli
