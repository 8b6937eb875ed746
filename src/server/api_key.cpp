#include "server/api_key.hpp"

#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <array>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "base/replace_file.hpp"
#include "base/system.hpp"
#include "base/text_file.hpp"

namespace scoria::server {
namespace {

constexpr int kVersion = 1;
constexpr std::size_t kHashDigits = 2 * SHA256_DIGEST_LENGTH;

}  // namespace

ApiKey::ApiKey(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data()) == nullptr) {
    fail(ErrorKind::io, "OpenSSL cannot compute a SHA-256. Check its configuration.");
  }
  hash_ = fmt::format("{:02x}", fmt::join(digest, ""));
}

std::optional<ApiKey> ApiKey::load(const std::filesystem::path& file) {
  if (std::error_code error; std::filesystem::status(file, error).type() == std::filesystem::file_type::not_found) {
    return std::nullopt;
  }
  Json stored = Json::parse(read_text_file(file), nullptr, false);
  ApiKey key;
  if (stored.is_object() && stored["version"] == kVersion && stored["sha256"].is_string()) key.hash_ = stored["sha256"];
  if (key.hash_.size() != kHashDigits || key.hash_.find_first_not_of("0123456789abcdef") != std::string::npos) {
    fail(ErrorKind::bad_file, "{} is damaged, or from a later version of scoria. Replace the key with --new-key.",
         quoted_path(file));
  }
  return key;
}

void ApiKey::store(const std::filesystem::path& file) const {
  if (!replace_file(file, {json_text({{"version", kVersion}, {"sha256", hash_}}), "\n"})) {
    fail(ErrorKind::io, "Cannot write {}. Set SCORIA_HOME to a writable folder, or give a key in SCORIA_API_KEY.",
         quoted_path(file));
  }
}

bool ApiKey::matches(std::string_view text) const {
  return CRYPTO_memcmp(ApiKey(text).hash_.data(), hash_.data(), kHashDigits) == 0;
}

std::string make_key_text() {
  return fmt::format("sk-scoria-{:016x}{:016x}{:016x}", random_seed(), random_seed(), random_seed());
}

}  // namespace scoria::server
