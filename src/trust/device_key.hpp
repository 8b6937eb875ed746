#pragma once

#include <filesystem>

#include "trust/signature.hpp"

namespace scoria::trust {

// The secret with which this installation signs records and manifests.
class DeviceKey {
 public:
  // Makes the file, for its owner alone, if there is none. Processes that start together end up with the same key.
  static DeviceKey load_or_make(const std::filesystem::path& file = default_file());
  static std::filesystem::path default_file();

  SigningKey signing_key(Scheme scheme) const;

  // A secret for another purpose, which tells nothing of the keys.
  Digest derive(std::string_view purpose) const { return Blake3::for_context(purpose)(secret_); }

 private:
  explicit DeviceKey(const Digest& secret) : secret_(secret) {}

  Digest secret_;
};

}  // namespace scoria::trust
