// One line of the audit log, and the receipt for it. docs/audit.md gives the formats.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "trust/device_key.hpp"

namespace scoria::trust {

inline constexpr std::size_t kMaxRecordBytes = 65536;

// The line for the record `id`, with no line break. `previous` is the line_hash() of the one before it, if any.
std::string sign_record(std::string_view id, const std::optional<Digest>& previous, const Json& fields,
                        const SigningKey& key);

// How every line for `id` begins.
std::string record_start(std::string_view id);

// Whether nothing is missing from the end of the line.
bool ends_as_record(std::string_view line);

Digest line_hash(std::string_view line);

// A line whose signature holds under the key that it names. Whose key that is, is another question.
struct Record {
  // Throws, with a message that begins with `origin`.
  Record(std::string_view line, std::string_view origin);

  Json fields;
  std::string id;
  Bytes key;  // of Ed25519
  std::optional<Digest> previous;
};

// False of a damaged line, which is nobody's.
bool is_signed_by_another(std::string_view line, const Bytes& key);

// A new record's.
std::string make_record_id();

// The key of a record's hashes of prompt and output, without which they tell nothing.
Digest salt_of(std::string_view id, const DeviceKey& key);

struct Receipt {
  std::string line;
  Digest salt{};

  static Receipt parse(std::string_view text, std::string_view origin);
  static Receipt read(const std::filesystem::path& file);
  std::string text() const;
};

}  // namespace scoria::trust
