// scoria audit: reads and checks the audit log and its receipts.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "api/reply_trace.hpp"
#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text_file.hpp"
#include "cli/commands.hpp"
#include "cli/file_argument.hpp"
#include "cli/inference_flags.hpp"
#include "cli/json_output.hpp"
#include "cli/model_argument.hpp"
#include "cli/prompt_input.hpp"
#include "cli/replay.hpp"
#include "formats/model_files.hpp"
#include "trust/audit_log.hpp"
#include "trust/audit_reader.hpp"
#include "trust/identity.hpp"
#include "trust/publishers.hpp"

namespace scoria::cli {
namespace {

namespace fs = std::filesystem;
using namespace trust;

constexpr int kUsualCount = 10;

// Looking at a log makes no key.
std::optional<DeviceKey> own_key() {
  return fs::exists(DeviceKey::default_file()) ? std::optional(DeviceKey::load_or_make()) : std::nullopt;
}

// With the line ends and the last line break that an editor or `scoria run` may have added, and without.
bool is_recorded_answer(const std::string& saved, const Json& hashes, const Digest& salt) {
  const std::string typed = as_typed(saved);
  const std::array forms{saved, saved.substr(0, saved.size() - (saved.ends_with('\n') ? 1 : 0)), typed, typed + '\n'};
  return std::ranges::any_of(
      forms, [&](const auto& text) { return hashes.value("text", "") == salted_hash(salt, "text", text); });
}

class AuditCommand final : public Command {
 public:
  Parameters parameters() override {
    return {
        {"MODEL", &model_, "For --replay; --check compares its root with the record's"},
        {"PROMPT", &prompt_, "For --replay: the prompt, or a request's body (default: standard input)"},
        {.name = "--last", .target = &last_, .help = "Print the latest N records (default: 10)", .minimum = 1},
        {"--verify-chain", &verifies_chain_, "Check every record's signature and place, and print the head"},
        {"--head", &head_, "With --verify-chain: a head that you have saved, which must still be in the log"},
        {"--receipt", &receipt_, "Print the receipt of the record with this id"},
        {"--check", &check_, "Verify a receipt: a file, or the id of a record in the log"},
        {"--request", &request_, "With --check: a file that must be the request's body"},
        {"--answer", &answer_, "With --check: a file that must hold the answer's text"},
        {"--replay", &replay_, "Run a receipt or an id again, and confirm its output"},
        {"--system", &system_, "With --replay: the system message that `scoria run` had"},
        {"--chat-template", &template_, "With --replay: the file that took the place of the model's template"},
        {"--prune-sample", &sample_, "With --replay: the text by which the vocabulary was pruned"},
        {"--log", &log_, "Another log than this machine's"},
        {"--key", &key_, "Accept this key alone, from `scoria keys export` (default: this machine's, and the trusted)"},
        {"--json", &json_, "Print a verdict as JSON"},
    };
  }

  void run() override {
    check_flags();
    try {
      if (verifies_chain_) return verify_log();
      if (receipt_) return print_result(logged_receipt(*receipt_).text() + '\n');
      if (check_ || replay_) return examine(check_ ? *check_ : *replay_);
    } catch (const Json::exception&) {
      fail(ErrorKind::bad_file, "The record is signed, but lacks fields that scoria writes. Ask whoever signed it.");
    }
    for (const std::string& line : last_lines(log(), last_.value_or(kUsualCount))) {
      print_result(without_controls(line) + '\n');
    }
  }

 private:
  void check_flags() const {
    const std::array actions{last_.has_value(), verifies_chain_, receipt_.has_value(), check_.has_value(),
                             replay_.has_value()};
    refuse_if(std::ranges::count(actions, true) > 1,
              "Give one of --last, --verify-chain, --receipt, --check and --replay.");
    refuse_if(head_ && !verifies_chain_, "--head goes with --verify-chain. Add that.");
    refuse_if((request_ || answer_) && !check_, "--request and --answer go with --check. Add that.");
    refuse_if((prompt_ || system_ || template_) && !replay_,
              "A PROMPT, --system and --chat-template go with --replay.");
    refuse_if(sample_ && !replay_, "--prune-sample goes with --replay.");
    refuse_if(model_ && !check_ && !replay_, "A MODEL goes with --check or --replay. Add either.");
    refuse_if(key_ && !verifies_chain_ && !check_ && !replay_, "--key goes with --verify-chain, --check or --replay.");
    refuse_if(replay_ && !model_, "--replay needs the model: scoria audit --replay ID MODEL PROMPT.");
    refuse_if(replay_ && !prompt_ && is_terminal(stdin), "--replay needs the prompt, as PROMPT or on standard input.");
  }

  fs::path log() const { return log_ ? fs::path(*log_) : default_audit_log(); }

  // For people. Throws for a key that the user does not trust: anyone can sign.
  std::string signer(const Bytes& key) const {
    if (key_) {
      if (read_public_key(*key_)[Scheme::ed25519] == key) return "the key in " + quoted_path(*key_);
      fail(ErrorKind::bad_file, "The signer is not the key in {}. Do not rely on the record.", quoted_path(*key_));
    }
    const std::optional<DeviceKey> own = own_key();
    if (own && own->signing_key(Scheme::ed25519).public_key() == key) return "this machine";
    for (const Publisher& publisher : TrustedPublishers().list()) {
      if (publisher.key[Scheme::ed25519] == key) return in_quotes(publisher.name);
    }
    fail(ErrorKind::bad_file,
         "The signer, {}, is not a key that you trust. Have its owner run `scoria keys export`, and give that file to "
         "--key or `scoria keys trust`.",
         to_hex(key));
  }

  void verify_log() const {
    const std::optional<Digest> saved = head_ ? array_from_hex<Digest>(ascii_lowercase(*head_)) : std::nullopt;
    if (head_ && !saved) {
      fail(ErrorKind::invalid_argument, "--head takes the 64 hex digits that --verify-chain printed, not {}.",
           in_quotes(*head_));
    }
    const Chain chain = verify_chain(log(), [&](const Bytes& key) { signer(key); }, saved);
    if (chain.torn_bytes > 0) {
      log_warning("The log ends in a torn line of {} bytes. The next record will set it aside.", chain.torn_bytes);
    }
    if (json_) {
      print_json({{"records", chain.records},
                  {"head", chain.head ? Json(to_hex(*chain.head)) : Json()},
                  {"torn_bytes", chain.torn_bytes}});
    } else if (chain.head) {
      print_result(fmt::format("The chain holds: {} records, signed by {}.\nhead {}\n", chain.records,
                               signer(chain.key), to_hex(*chain.head)));
    } else {
      print_result("The log has no records.\n");
    }
  }

  Receipt logged_receipt(const std::string& id) const {
    const std::optional<DeviceKey> own = own_key();
    std::optional<Receipt> receipt = own ? find_receipt(log(), ascii_lowercase(id), *own) : std::nullopt;
    if (!receipt) {
      fail(ErrorKind::not_found, "{} is neither a file nor the id of a record in {}. `scoria audit` lists the latest.",
           in_quotes(id), quoted_path(log()));
    }
    return *std::move(receipt);
  }

  void examine(const std::string& file_or_id) const {
    std::error_code ignored;
    const Receipt receipt = fs::exists(file_or_id, ignored) ? Receipt::read(file_or_id) : logged_receipt(file_or_id);
    const Record record(receipt.line, "The receipt's record");
    const std::string signed_by = signer(record.key);
    const std::string root = record.fields.at("model").at("root");
    const std::string time = record.fields.at("time");
    const std::string finish = record.fields.at("finish");
    const int tokens = record.fields.at("tokens").at("generated");
    Json verdict{{"record_id", record.id},
                 {"time", time},
                 {"model_root", root},
                 {"finish", finish},
                 {"generated_tokens", tokens}};
    std::vector<std::string> confirmed{"signature", "model", "prompt", "output"};
    if (replay_) {
      const Replayed replayed = replay(record, receipt.salt, replay_input());
      verdict["text"] = replayed.text;
      if (replayed.is_text_confirmed) confirmed.emplace_back("text");
    } else {
      confirmed = compare(record, receipt.salt);
    }
    verdict["confirmed"] = confirmed;
    if (json_) return print_json(verdict);
    print_result(without_controls(
        fmt::format("Record {} of {} is signed by {}.\nmodel root {}\nfinish     {}, after {} tokens\nconfirmed  {}\n",
                    record.id, time, signed_by, root, finish, tokens, fmt::join(confirmed, ", "))));
  }

  ReplayInput replay_input() const {
    return {.model = ModelArgument{*model_}.locate(),
            .prompt = prompt_ ? *prompt_ : read_prompt(),
            .system = system_,
            .chat_template = template_ ? std::optional(read_file_argument(*template_)) : std::nullopt,
            .prune_sample = sample_ ? std::optional(read_prune_sample(*sample_)) : std::nullopt};
  }

  // Returns what has been confirmed.
  std::vector<std::string> compare(const Record& record, const Digest& salt) const {
    std::vector<std::string> confirmed{"signature"};
    const auto expect = [&](bool agrees, std::string_view part, const std::string& given, std::string_view remedy) {
      if (!agrees) fail(ErrorKind::bad_file, "{} is not the record's {}. {}", quoted_path(given), part, remedy);
      confirmed.emplace_back(part);
    };
    const Json& hashes = record.fields.at("hashes");
    if (model_) {
      const Digest root = model_root(ModelFiles(ModelArgument{*model_}.locate()));
      const Json& model = record.fields.at("model");
      const bool is_source = model.value("source_root", "") == to_hex(root);
      expect(is_source || model.at("root") == to_hex(root), "model", *model_, "It has another root.");
      if (is_source)
        log_warning("The answer is from a quantized form of that model. --replay confirms that it is one.");
    }
    if (request_) {
      const Digest body = Blake3()(MappedFile(*request_).bytes());
      expect(hashes.value("request", "") == salted_hash(salt, "request", body), "request", *request_,
             "It must have the very bytes that were sent to the server.");
    }
    if (answer_) {
      expect(is_recorded_answer(read_text_file(*answer_), hashes, salt), "answer", *answer_,
             "It must hold the whole text, without reasoning and tool calls.");
    }
    return confirmed;
  }

  std::optional<std::string> model_;
  std::optional<std::string> prompt_;
  std::optional<int> last_;
  bool verifies_chain_ = false;
  std::optional<std::string> head_;
  std::optional<std::string> receipt_;
  std::optional<std::string> check_;
  std::optional<std::string> request_;
  std::optional<std::string> answer_;
  std::optional<std::string> replay_;
  std::optional<std::string> system_;
  std::optional<std::string> template_;
  std::optional<std::string> sample_;
  std::optional<std::string> log_;
  std::optional<std::string> key_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_audit_command() {
  return std::make_unique<AuditCommand>();
}

}  // namespace scoria::cli
