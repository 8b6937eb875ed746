// Signatures, by OpenSSL. Messages are signed as they are: with no hashing first, and with an empty context.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "trust/blake3.hpp"
#include "trust/hex.hpp"

struct evp_pkey_st;

namespace scoria::trust {

enum class Scheme : std::uint8_t { ed25519, ml_dsa_65 };

inline constexpr std::array kSchemes{Scheme::ed25519, Scheme::ml_dsa_65};

// As a key of a JSON object: "ed25519" or "ml_dsa_65".
std::string_view name_of(Scheme scheme);

std::size_t public_key_bytes(Scheme scheme);

// Copies share the key, and so may threads.
class SigningKey {
 public:
  // Both schemes make a key of 32 secret bytes: RFC 8032's private key, and the seed of FIPS 204.
  SigningKey(Scheme scheme, const Digest& seed);

  const Bytes& public_key() const { return public_key_; }
  Bytes sign(std::string_view message) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
  Bytes public_key_;
};

// False too for a key or a signature that is malformed.
bool verifies(Scheme scheme, std::span<const std::byte> public_key, std::string_view message,
              std::span<const std::byte> signature);

// From the CSPRNG.
Digest random_secret();

}  // namespace scoria::trust
