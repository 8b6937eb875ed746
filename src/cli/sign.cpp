// scoria sign: writes a model's manifest, signed with the device key.
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/model_argument.hpp"
#include "cli/terminal.hpp"
#include "cli/text_table.hpp"
#include "formats/model_files.hpp"
#include "trust/manifest.hpp"
#include "trust/publishers.hpp"

namespace scoria::cli {
namespace {

class SignCommand final : public Command {
 public:
  Parameters parameters() override {
    return {model_.parameter(),
            {"--publisher", &publisher_, "Your name, as the manifest will state it (required)"},
            {"--output", &output_, "The manifest's file. Default: beside the model, where `verify` looks"}};
  }

  void run() override {
    if (!publisher_) fail(ErrorKind::invalid_argument, "Say who signs, with --publisher NAME.");
    trust::check_publisher_name(*publisher_);
    const trust::TrustedPublishers trusted;
    const auto key = trust::DeviceKey::load_or_make();
    const bool is_trusted = trusted.name_for(trust::public_key_of(key)).has_value();

    const ModelFiles files(model_.locate());
    const auto output = output_ ? std::filesystem::path(*output_) : trust::default_manifest_file(files);
    const trust::Manifest manifest = trust::sign_model(files, *publisher_, key, output);
    print_result(section("Signed", {{"manifest", printable(output.string())},
                                    {"root", trust::to_hex(manifest.root)},
                                    {"publisher", manifest.publisher},
                                    {"key", trust::fingerprint(manifest.key)}}));
    if (!is_trusted) {
      print_remark(
          "Whoever checks it, on this device too, must first trust your key: "
          "`scoria keys export > FILE` here, and `scoria keys trust NAME FILE` there.");
    }
  }

 private:
  ModelArgument model_;
  std::optional<std::string> publisher_;
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> make_sign_command() {
  return std::make_unique<SignCommand>();
}

}  // namespace scoria::cli
