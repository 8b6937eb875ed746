// An input is a letter that says what the rest is taken for. Since no fuzzer guesses a signature, two of the letters
// have it signed first.
#include <algorithm>
#include <climits>
#include <scoria/error.hpp>

#include "base/byte_order_mark.hpp"
#include "base/json.hpp"
#include "formats/model_files.hpp"
#include "fuzz/fuzz.hpp"
#include "support/system.hpp"
#include "trust/audit_log.hpp"
#include "trust/audit_reader.hpp"
#include "trust/manifest.hpp"
#include "trust/publishers.hpp"

namespace scoria {
namespace {

namespace fs = std::filesystem;
using namespace trust;

// Runs what may refuse the input, so that the steps after it still run.
template <typename Action>
bool succeeds(Action action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

const DeviceKey& device_key() {
  static const DeviceKey key = DeviceKey::load_or_make(
      scratch_file("fixed-key.json", json_text({{"version", 1}, {"secret", to_hex(Digest{})}})));
  return key;
}

const PublicKey& public_key() {
  static const PublicKey key = public_key_of(device_key());
  return key;
}

void read_keys(const fs::path& file) {
  succeeds([&] { DeviceKey::load_or_make(file); });
  succeeds([&] { fingerprint(read_public_key(file)); });
  const TrustedPublishers publishers(file);
  const std::size_t before = publishers.list().size();
  if (publishers.name_for(public_key())) return;
  publishers.add({"the fuzzer", public_key()});
  expect(publishers.list().size() == before + 1, "trusting a key loses no other");
}

void read_receipt(const fs::path& file) {
  const Receipt receipt = Receipt::read(file);
  expect(Receipt::parse(receipt.text(), "The copy").line == receipt.line, "a receipt survives being printed");
  const Record record(receipt.line, "The record");
  expect(record.key.size() == public_key_bytes(Scheme::ed25519), "a signature holds only under a key");
}

std::vector<HashedPart> parts_in(const Json& list) {
  std::vector<HashedPart> parts;
  for (const Json& part : list) {
    if (!part.is_array() || part.size() < 2 || !part[0].is_string() || !part[1].is_string()) continue;
    const auto& bytes = part[1].get_ref<const std::string&>();
    parts.push_back({part[0], bytes.size(), Blake3::for_context("scoria 1 model leaf")(bytes)});
  }
  return parts;
}

// `text` has lists of [NAME, CONTENTS] as "files" and "tensors". The model has "config" as its config.json.
void sign_and_check_manifest(std::string_view text) {
  Json wish = parse_json(text, "The input");
  if (!wish.is_object() || !wish["publisher"].is_string() || !wish["config"].is_string()) return;
  Manifest manifest{wish["publisher"], public_key(), {}, parts_in(wish["files"]), parts_in(wish["tensors"])};
  manifest.root = root_of(manifest.files);
  const fs::path file = scratch_folder() / "manifest.json";
  write_manifest(file, manifest, device_key());

  constexpr std::string_view kHeader = R"({"w": {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]}})";
  scratch_file("model/model.safetensors",
               static_cast<char>(kHeader.size()) + std::string(7, '\0').append(kHeader) + "ab");
  const ModelFiles files(scratch_file("model/config.json", wish["config"].get<std::string>()).parent_path());
  test::set_scoria_home(scratch_folder());
  const Verdict verdict = check_manifest(files, model_root(files, 1), file);
  expect(verdict.manifest && verdict.manifest->files == manifest.files && verdict.manifest->tensors == manifest.tensors,
         "a manifest is read as it was signed");
  expect(!verdict.failure.empty(), "a key that is not trusted does not pass");
}

std::optional<Chain> chain_of(const fs::path& log) {
  std::optional<Chain> chain;
  succeeds([&] { chain = verify_chain(log, [](const Bytes& /*key*/) {}); });
  return chain;
}

void read_and_continue_log(const fs::path& log) {
  std::vector<std::string> forward;
  LinesForward lines(log);
  while (const std::optional<LogLine> line = lines.next()) {
    if (!line->is_torn()) forward.push_back(line->text);
  }
  expect(last_lines(log, INT_MAX) == forward, "a log has the same lines in both directions");
  succeeds([&] { find_receipt(log, "0", device_key()); });

  const std::optional<Chain> before = chain_of(log);
  const Receipt receipt = AuditLog(log, device_key()).append("new", Json::object());
  const std::optional<Receipt> found = find_receipt(log, "new", device_key());
  expect(found && found->line == receipt.line, "a record that was written is found");
  if (!before) return;
  const std::optional<Chain> after = chain_of(log);
  expect(after && after->records == before->records + 1, "a chain that held is continued");
}

// The first line says how the log is saved, and each other has the fields of a record.
std::string signed_log(std::string_view text) {
  static const SigningKey key = device_key().signing_key(Scheme::ed25519);
  const std::string_view saving = text.substr(0, text.find('\n'));
  const auto asks_for = [&](std::string_view word) { return saving.find(word) != std::string_view::npos; };
  std::string log;
  std::optional<Digest> head;
  for (std::size_t start = saving.size() + 1, number = 0; start < text.size(); ++number) {
    const std::string_view fields = text.substr(start, text.find('\n', start) - start);
    start += fields.size() + 1;
    if (fields.starts_with('{')) {
      const std::string line = sign_record(std::to_string(number), head, parse_json(fields, "The line"), key);
      head = line_hash(line);
      log += line;
    } else {
      log += fields;
    }
    log += asks_for("crlf") ? "\r\n" : "\n";
  }
  std::string_view mark = asks_for("bom") ? kUtf8Mark : "";
  if (asks_for("16")) mark = asks_for("be") ? kUtf16BigEndianMark : kUtf16LittleEndianMark;
  const std::string bytes = std::string(mark) + LogEncoding::of(mark).encoded(log);
  return bytes.substr(0, bytes.size() - std::min<std::size_t>(std::ranges::count(saving, '-'), bytes.size()));
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::string_view rest = input.substr(1);
  switch (input.front()) {
    case 'k': read_keys(scratch_file("key.json", rest)); break;
    case 'm': read_manifest(scratch_file("manifest.json", rest)); break;
    case 'M': sign_and_check_manifest(rest); break;
    case 'r': read_receipt(scratch_file("receipt.json", rest)); break;
    case 'l': read_and_continue_log(scratch_file("audit.jsonl", rest)); break;
    case 'L': read_and_continue_log(scratch_file("audit.jsonl", signed_log(rest))); break;
    default: break;
  }
}

}  // namespace scoria
