#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace scoria::server {

// A bearer token, of which only the SHA-256 is kept.
class ApiKey {
 public:
  explicit ApiKey(std::string_view text);

  // Nothing if there is no such file.
  static std::optional<ApiKey> load(const std::filesystem::path& file);
  void store(const std::filesystem::path& file) const;

  // Its time does not depend on how much of the key is right.
  bool matches(std::string_view text) const;

 private:
  ApiKey() = default;

  std::string hash_;  // in hex
};

// From the operating system's CSPRNG.
std::string make_key_text();

}  // namespace scoria::server
