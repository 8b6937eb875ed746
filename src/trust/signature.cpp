#include "trust/signature.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/error.hpp"

namespace scoria::trust {
namespace {

struct SchemeRow {
  std::string_view name;
  const char* openssl_name;
  const char* seed_parameter;
  std::size_t public_key_bytes;
};

constexpr std::array kRows{SchemeRow{"ed25519", "ED25519", OSSL_PKEY_PARAM_PRIV_KEY, 32},
                           SchemeRow{"ml_dsa_65", "ML-DSA-65", OSSL_PKEY_PARAM_ML_DSA_SEED, 1952}};

const SchemeRow& row_of(Scheme scheme) {
  return kRows.at(static_cast<std::size_t>(scheme));
}

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* pointer) { kFree(pointer); })>;
using KeyContext = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;
using MessageContext = Owned<EVP_MD_CTX, EVP_MD_CTX_free>;

void require(bool has_worked, std::string_view action) {
  if (has_worked) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  fail(ErrorKind::unsupported, "OpenSSL cannot {}: {}. scoria needs OpenSSL 3.5 or later, with its default provider.",
       action, reason == nullptr ? "no reason given" : reason);
}

KeyContext context_for(Scheme scheme) {
  KeyContext context(EVP_PKEY_CTX_new_from_name(nullptr, row_of(scheme).openssl_name, nullptr));
  require(context && EVP_PKEY_fromdata_init(context.get()) == 1, fmt::format("use {}", row_of(scheme).openssl_name));
  return context;
}

// Null if the bytes make no key.
std::shared_ptr<EVP_PKEY> import_key(Scheme scheme, int parts, const char* parameter, Bytes bytes) {
  std::array parameters{OSSL_PARAM_construct_octet_string(parameter, bytes.data(), bytes.size()),
                        OSSL_PARAM_construct_end()};
  EVP_PKEY* key = nullptr;
  EVP_PKEY_fromdata(context_for(scheme).get(), &key, parts, parameters.data());
  OPENSSL_cleanse(bytes.data(), bytes.size());
  return {key, EVP_PKEY_free};
}

unsigned char* raw(std::span<std::byte> bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

const unsigned char* raw(const void* bytes) {
  return static_cast<const unsigned char*>(bytes);
}

}  // namespace

std::string_view name_of(Scheme scheme) {
  return row_of(scheme).name;
}

std::size_t public_key_bytes(Scheme scheme) {
  return row_of(scheme).public_key_bytes;
}

SigningKey::SigningKey(Scheme scheme, const Digest& seed)
    : key_(import_key(scheme, EVP_PKEY_KEYPAIR, row_of(scheme).seed_parameter, {seed.begin(), seed.end()})),
      public_key_(public_key_bytes(scheme)) {
  std::size_t size = public_key_.size();
  require(key_ && EVP_PKEY_get_raw_public_key(key_.get(), raw(public_key_), &size) == 1, "make a key");
}

Bytes SigningKey::sign(std::string_view message) const {
  const MessageContext context(EVP_MD_CTX_new());
  Bytes signature(static_cast<std::size_t>(EVP_PKEY_get_size(key_.get())));
  std::size_t size = signature.size();
  require(context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
              EVP_DigestSign(context.get(), raw(signature), &size, raw(message.data()), message.size()) == 1,
          "sign");
  signature.resize(size);
  return signature;
}

bool verifies(Scheme scheme, std::span<const std::byte> public_key, std::string_view message,
              std::span<const std::byte> signature) {
  const std::shared_ptr<EVP_PKEY> key =
      import_key(scheme, EVP_PKEY_PUBLIC_KEY, OSSL_PKEY_PARAM_PUB_KEY, {public_key.begin(), public_key.end()});
  const MessageContext context(EVP_MD_CTX_new());
  const bool is_valid =
      key && context && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
      EVP_DigestVerify(context.get(), raw(signature.data()), signature.size(), raw(message.data()), message.size()) ==
          1;
  ERR_clear_error();
  return is_valid;
}

Digest random_secret() {
  Digest secret{};
  require(RAND_priv_bytes(raw(secret), static_cast<int>(secret.size())) == 1, "draw random bytes");
  return secret;
}

}  // namespace scoria::trust
