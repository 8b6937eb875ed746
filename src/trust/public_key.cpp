#include "trust/public_key.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "trust/versioned_json.hpp"

namespace scoria::trust {
namespace {

constexpr int kVersion = 1;

}  // namespace

Json hex_object(const PerScheme& values) {
  Json object = Json::object();
  for (const Scheme scheme : kSchemes) object[name_of(scheme)] = to_hex(values[scheme]);
  return object;
}

std::optional<PublicKey> public_key_in(const Json& object) {
  PublicKey key;
  for (const Scheme scheme : kSchemes) {
    const auto text = object.find(name_of(scheme));
    if (text == object.end() || !text->is_string()) return std::nullopt;
    key[scheme] = from_hex(text->get_ref<const std::string&>()).value_or(Bytes());
    if (key[scheme].size() != public_key_bytes(scheme)) return std::nullopt;
  }
  return key;
}

PublicKey public_key_of(const DeviceKey& key) {
  PublicKey both;
  for (const Scheme scheme : kSchemes) both[scheme] = key.signing_key(scheme).public_key();
  return both;
}

std::string fingerprint(const PublicKey& key) {
  Bytes both;
  for (const Bytes& bytes : key.values) both.insert(both.end(), bytes.begin(), bytes.end());
  return to_hex(Blake3::for_context("scoria 1 key fingerprint")(both));
}

Json exported(const PublicKey& key) {
  Json file{{"version", kVersion}};
  file.update(hex_object(key));
  return file;
}

PublicKey read_public_key(const std::filesystem::path& file) {
  constexpr std::string_view kRemedy = "Give the file that its owner's `scoria keys export` prints.";
  std::optional<PublicKey> key = public_key_in(read_versioned_json(file, kVersion, "a public key", kRemedy));
  if (!key) {
    fail(ErrorKind::bad_file, "{} is not a public key: it lacks a valid key of Ed25519 or of ML-DSA-65. {}",
         quoted_path(file), kRemedy);
  }
  return *std::move(key);
}

}  // namespace scoria::trust
