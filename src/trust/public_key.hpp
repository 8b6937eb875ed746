// The public half of a DeviceKey.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "base/json_fwd.hpp"
#include "trust/device_key.hpp"

namespace scoria::trust {

// A key or a signature for each scheme.
struct PerScheme {
  std::array<Bytes, kSchemes.size()> values;

  Bytes& operator[](Scheme scheme) { return values.at(static_cast<std::size_t>(scheme)); }
  const Bytes& operator[](Scheme scheme) const { return values.at(static_cast<std::size_t>(scheme)); }
  bool operator==(const PerScheme&) const = default;
};

using PublicKey = PerScheme;

// {"ed25519": HEX, "ml_dsa_65": HEX}
Json hex_object(const PerScheme& values);

// From an object with those members, and maybe others. Nothing unless both are keys.
std::optional<PublicKey> public_key_in(const Json& object);

PublicKey public_key_of(const DeviceKey& key);

// 64 hex digits that stand for both keys.
std::string fingerprint(const PublicKey& key);

// The file that `scoria keys export` prints.
Json exported(const PublicKey& key);
PublicKey read_public_key(const std::filesystem::path& file);

}  // namespace scoria::trust
