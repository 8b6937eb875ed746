// scoria keys: this device's key, and the keys of the publishers that the user trusts.
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/text_table.hpp"
#include "trust/publishers.hpp"

namespace scoria::cli {
namespace {

class KeysCommand final : public Command {
 public:
  Parameters parameters() override {
    return {{"ACTION",
             &action_,
             "Show this device's key (the default), print its public half, or keep the keys of publishers",
             {"show", "export", "trust", "list", "remove"}},
            {"NAME", &name_, "For trust and remove: your own name for the publisher"},
            {"FILE", &file_, "For trust: what the publisher's `scoria keys export` printed"},
            {"--json", &json_, "Print JSON"}};
  }

  void run() override {
    const std::string action = action_.value_or("show");
    if (action == "trust" && name_ && file_) {
      const trust::Publisher publisher{*name_, trust::read_public_key(*file_)};
      trust::TrustedPublishers().add(publisher);
      print_publishers("Trusted", {publisher});
    } else if (action == "remove" && name_ && !file_) {
      trust::TrustedPublishers().remove(*name_);
    } else if (action == "list" && !name_) {
      print_publishers("Trusted keys", trust::TrustedPublishers().list());
    } else if (action == "export" && !name_) {
      print_json(trust::exported(own_key()));
    } else if (action == "show" && !name_) {
      show();
    } else {
      fail(ErrorKind::invalid_argument,
           "Use `scoria keys` with show, list, `export > FILE`, `trust NAME FILE` or `remove NAME`.");
    }
  }

 private:
  static trust::PublicKey own_key() { return trust::public_key_of(trust::DeviceKey::load_or_make()); }

  void show() const {
    const std::string fingerprint = trust::fingerprint(own_key());
    const std::string file = trust::DeviceKey::default_file().string();
    if (json_) {
      print_json({{"fingerprint", fingerprint}, {"file", file}});
    } else {
      print_result(section("Device key", {{"fingerprint", fingerprint}, {"secret in", printable(file)}}));
    }
  }

  void print_publishers(std::string_view title, const std::vector<trust::Publisher>& publishers) const {
    Json list = Json::array();
    Table table;
    for (const auto& [name, key] : publishers) {
      list.push_back({{"name", name}, {"fingerprint", trust::fingerprint(key)}});
      table.push_back({trust::fingerprint(key), printable(name)});
    }
    if (json_) {
      print_json(list);
    } else if (table.empty()) {
      print_remark("No key is trusted. `scoria keys trust NAME FILE` adds one.");
    } else {
      print_result(section(title, table));
    }
  }

  std::optional<std::string> action_;
  std::optional<std::string> name_;
  std::optional<std::string> file_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_keys_command() {
  return std::make_unique<KeysCommand>();
}

}  // namespace scoria::cli
