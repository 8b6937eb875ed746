#include "trust/manifest_file.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "base/replace_file.hpp"
#include "base/text_file.hpp"
#include "trust/encoder.hpp"
#include "trust/stored_format.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;

constexpr StoredFormat kFormat{
    .kind = "a manifest", .remedy = "Get the manifest from its publisher again.", .max_bytes = 64'000'000};

// The values are signed, not their spelling, so the file may be indented or encoded anew.
std::string signed_bytes(const Manifest& manifest) {
  Encoder message{"scoria 1 manifest\n"};
  message.add_text(manifest.publisher);
  for (const Bytes& key : manifest.key.values) message.add_bytes(key);
  message.add_bytes(manifest.root);
  for (const std::vector<HashedPart>* parts : {&manifest.files, &manifest.tensors}) {
    message.add_number(parts->size());
    for (const HashedPart& part : *parts) message.add_part(part);
  }
  return std::move(message.bytes);
}

// Takes no member that is not signed.
class Reader {
 public:
  explicit Reader(const fs::path& file) : origin_(quoted_path(file)) {}

  Manifest manifest(const Json& document) const {
    expect_members(document, "its object", {"version", "publisher", "key", "root", "files", "tensors", "signatures"});
    expect_members(document["key"], "its key", {name_of(Scheme::ed25519), name_of(Scheme::ml_dsa_65)});
    const std::optional<PublicKey> key = public_key_in(document["key"]);
    if (!key) reject("its key is malformed");
    Manifest manifest{text(document["publisher"]), *key, digest(document["root"]), parts(document["files"]),
                      parts(document["tensors"])};
    check_signatures(manifest, document["signatures"]);
    if (root_of(manifest.files) != manifest.root) reject("its root is not that of its files");
    return manifest;
  }

 private:
  [[noreturn]] void reject(std::string_view fault) const {
    fail(ErrorKind::bad_file, "The manifest {} is not valid: {}. {}", origin_, fault, kFormat.remedy);
  }

  void expect_members(const Json& object, std::string_view what, std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (!object.contains(name)) reject(fmt::format("{} lacks \"{}\"", what, name));
    }
    if (object.size() != names.size()) reject(fmt::format("{} has a member that is not signed", what));
  }

  std::string text(const Json& value) const {
    if (!value.is_string()) reject("a name or a hash is not a string");
    return value.get<std::string>();
  }

  Digest digest(const Json& value) const {
    const auto bytes = array_from_hex<Digest>(text(value));
    if (!bytes) reject("a hash is not 64 hex digits in lower case");
    return *bytes;
  }

  std::vector<HashedPart> parts(const Json& list) const {
    if (!list.is_array()) reject("its files or tensors are not a list");
    std::vector<HashedPart> all;
    for (const Json& part : list) {
      expect_members(part, "a file or a tensor", {"name", "size", "hash"});
      if (!part["size"].is_number_unsigned()) reject("a size is not a whole number");
      all.push_back({text(part["name"]), part["size"].get<std::uint64_t>(), digest(part["hash"])});
    }
    return all;
  }

  void check_signatures(const Manifest& manifest, const Json& signatures) const {
    expect_members(signatures, "its set of signatures", {name_of(Scheme::ed25519), name_of(Scheme::ml_dsa_65)});
    const std::string message = signed_bytes(manifest);
    for (const Scheme scheme : kSchemes) {
      const Json& hex = signatures[name_of(scheme)];
      const std::optional<Bytes> signature = hex.is_string() ? from_hex(text(hex)) : std::nullopt;
      if (!signature || !verifies(scheme, manifest.key[scheme], message, *signature)) {
        reject(fmt::format("its {} signature does not hold, so it was changed after signing", name_of(scheme)));
      }
    }
  }

  std::string origin_;
};

bool may_be_replaced(const fs::path& file) {
  std::error_code unknown;
  const fs::file_status status = fs::symlink_status(file, unknown);
  if (!fs::exists(status) || (fs::is_regular_file(status) && fs::is_empty(file, unknown))) return true;
  if (fs::file_size(file, unknown) > kFormat.max_bytes) return false;
  try {
    return parse_json(read_text_file(file), "").contains("signatures");
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Json parts_json(const std::vector<HashedPart>& parts) {
  Json list = Json::array();
  for (const auto& [name, size, hash] : parts) list.push_back({{"name", name}, {"size", size}, {"hash", to_hex(hash)}});
  return list;
}

void write_manifest(const fs::path& file, const Manifest& manifest, const DeviceKey& key) {
  if (!may_be_replaced(file)) {
    fail(ErrorKind::io, "{} exists and is not a manifest. Remove it, or give another --output.", quoted_path(file));
  }
  const std::string message = signed_bytes(manifest);
  PerScheme signatures;
  for (const Scheme scheme : kSchemes) signatures[scheme] = key.signing_key(scheme).sign(message);
  const Json document{{"version", kFormat.version},
                      {"publisher", manifest.publisher},
                      {"root", to_hex(manifest.root)},
                      {"files", parts_json(manifest.files)},
                      {"tensors", parts_json(manifest.tensors)},
                      {"key", hex_object(manifest.key)},
                      {"signatures", hex_object(signatures)}};
  const std::string text = document.dump(2, ' ', true) + '\n';
  kFormat.check_size(text.size(), quoted_path(file));
  // A link is replaced, not followed: in Hugging Face's cache its target is named by the hash of its contents.
  if (!replace_file(file, {text})) {
    fail(ErrorKind::io, "{} cannot be written. Give an --output in a folder that you can write and that has room.",
         quoted_path(file));
  }
}

Manifest read_manifest(const fs::path& file) {
  return Reader(file).manifest(kFormat.read(file));
}

}  // namespace scoria::trust
