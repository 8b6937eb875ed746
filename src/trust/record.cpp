#include "trust/record.hpp"

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "trust/stored_format.hpp"

namespace scoria::trust {
namespace {

constexpr StoredFormat kRecordFormat{"a record", "Do not rely on it."};
constexpr StoredFormat kReceiptFormat{"a receipt", "Fetch it again."};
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

Receipt receipt_in(const Json& stored, std::string_view origin) {
  const std::optional<Digest> salt = array_from_hex<Digest>(text_field(stored, "salt"));
  if (!salt) kReceiptFormat.reject(origin, "it has no salt");
  return {.line = text_field(stored, "record"), .salt = *salt};
}

}  // namespace

std::string record_start(std::string_view id) {
  return fmt::format(R"({{"version":{},"id":{},)", kRecordFormat.version, json_text(id));
}

std::string sign_record(std::string_view id, const std::optional<Digest>& previous, const Json& fields,
                        const SigningKey& key) {
  Json rest = fields;
  rest["previous"] = previous ? Json(to_hex(*previous)) : Json();
  rest["key"] = to_hex(key.public_key());
  const std::string members = rest.dump(-1, ' ', true, Json::error_handler_t::replace);
  const std::string line = record_start(id) + members.substr(1, members.size() - 2);
  if (line.size() + kTailBytes > kMaxRecordBytes) {
    fail(ErrorKind::unsupported, "A record may have {} bytes, and this one has {}. Use a simpler recipe.",
         kMaxRecordBytes, line.size() + kTailBytes);
  }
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
  if (line.size() > kMaxRecordBytes) {
    kRecordFormat.reject(origin, fmt::format("it is longer than the limit of {} bytes", kMaxRecordBytes));
  }
  if (!ends_as_record(line)) kRecordFormat.reject(origin, "it does not end with a signature");
  fields = kRecordFormat.parse(line, origin);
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
  return receipt_in(kReceiptFormat.parse(text, origin), origin);
}

Receipt Receipt::read(const std::filesystem::path& file) {
  return receipt_in(kReceiptFormat.read(file), quoted_path(file));
}

std::string Receipt::text() const {
  return json_text({{"version", kReceiptFormat.version}, {"record", line}, {"salt", to_hex(salt)}});
}

}  // namespace scoria::trust
