#include "trust/public_key.hpp"

#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "trust/stored_format.hpp"

namespace scoria::trust {
namespace {

constexpr StoredFormat kFormat{"a public key", "Give the file that its owner's `scoria keys export` prints."};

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
  Json file{{"version", kFormat.version}};
  file.update(hex_object(key));
  return file;
}

PublicKey read_public_key(const std::filesystem::path& file) {
  std::optional<PublicKey> key = public_key_in(kFormat.read(file));
  if (!key) kFormat.reject(quoted_path(file), "it lacks a valid key of Ed25519 or of ML-DSA-65");
  return *std::move(key);
}

}  // namespace scoria::trust
