#include "trust/record.hpp"

#include "base/error.hpp"

namespace scoria::trust {
namespace {

constexpr int kVersion = 1;  // of records and receipts
constexpr std::size_t kIdBytes = 16;

// A line ends with its signature, which covers the line up to there.
constexpr std::string_view kDomain = "scoria 1 audit record\n";
constexpr std::string_view kBeforeSignature = R"(,"signature":")";
constexpr std::string_view kAfterSignature = R"("})";
constexpr std::size_t kSignatureDigits = 128;
constexpr std::size_t kTailBytes = kBeforeSignature.size() + kSignatureDigits + kAfterSignature.size();

std::string message_of(std::string_view signed_part) {
  return std::string(kDomain).append(signed_part);
}

std::string text_field(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

void check_version(const Json& object, std::string_view origin, std::string_view kind) {
  const auto version = object.find("version");
  if (version == object.end() || !version->is_number_integer() || *version < kVersion) {
    fail(ErrorKind::bad_file, "{} is not {}: it has no version.", origin, kind);
  }
  if (*version > kVersion) fail(ErrorKind::bad_file, "{} is of version {}. Upgrade scoria.", origin, version->dump());
}

}  // namespace

std::string record_start(std::string_view id) {
  return fmt::format(R"({{"version":{},"id":{},)", kVersion, json_text(id));
}

std::string sign_record(std::string_view id, const std::optional<Digest>& previous, const Json& fields,
                        const SigningKey& key) {
  Json rest = fields;
  rest["previous"] = previous ? Json(to_hex(*previous)) : Json();
  rest["key"] = to_hex(key.public_key());
  const std::string members = rest.dump(-1, ' ', true, Json::error_handler_t::replace);
  const std::string line = record_start(id) + members.substr(1, members.size() - 2);
  return fmt::format("{}{}{}{}", line, kBeforeSignature, to_hex(key.sign(message_of(line))), kAfterSignature);
}

bool ends_as_record(std::string_view line) {
  return line.size() > kTailBytes && line.substr(line.size() - kTailBytes).starts_with(kBeforeSignature) &&
         line.ends_with(kAfterSignature);
}

Digest line_hash(std::string_view line) {
  return Blake3()(line);
}

Record::Record(std::string_view line, std::string_view origin) {
  if (line.size() > kMaxRecordBytes || !ends_as_record(line)) {
    fail(ErrorKind::bad_file, "{} is not a record: it does not end with a signature.", origin);
  }
  fields = parse_json(line, origin);
  check_version(fields, origin, "a record");
  id = text_field(fields, "id");
  key = from_hex(text_field(fields, "key")).value_or(Bytes{});
  previous = array_from_hex<Digest>(text_field(fields, "previous"));

  const std::size_t signed_bytes = line.size() - kTailBytes;
  const std::optional<Bytes> signature =
      from_hex(line.substr(signed_bytes + kBeforeSignature.size(), kSignatureDigits));
  if (!signature || !verifies(Scheme::ed25519, key, message_of(line.substr(0, signed_bytes)), *signature)) {
    fail(ErrorKind::bad_file, "{} has been changed: its signature does not hold.", origin);
  }
}

bool is_signed_by_another(std::string_view line, const Bytes& key) {
  try {
    return Record(line, "The line").key != key;
  } catch (const Error&) {
    return false;
  }
}

std::string make_record_id() {
  const Digest random = random_secret();
  return to_hex(std::span(random).first(kIdBytes));
}

Digest salt_of(std::string_view id, const DeviceKey& key) {
  return Blake3::keyed(key.derive("scoria 1 salts"))(id);
}

Receipt Receipt::parse(std::string_view text, std::string_view origin) {
  const Json stored = parse_json(text, origin);
  check_version(stored, origin, "a receipt");
  const std::optional<Digest> salt = array_from_hex<Digest>(text_field(stored, "salt"));
  if (!salt) fail(ErrorKind::bad_file, "{} is not a receipt: it has no salt. Fetch it again.", origin);
  return {.line = text_field(stored, "record"), .salt = *salt};
}

std::string Receipt::text() const {
  return json_text({{"version", kVersion}, {"record", line}, {"salt", to_hex(salt)}});
}

}  // namespace scoria::trust
