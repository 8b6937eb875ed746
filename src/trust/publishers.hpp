// The keys that the user trusts, under the names that the user gave them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trust/public_key.hpp"

namespace scoria::trust {

struct Publisher {
  std::string name;
  PublicKey key;
};

// Throws unless the name is short and can be printed as it is.
void check_publisher_name(std::string_view name);

// One file holds them all, so a name is never a path. Any number of processes may read and change it at once, and
// reading writes nothing.
class TrustedPublishers {
 public:
  explicit TrustedPublishers(std::filesystem::path file = default_file()) : file_(std::move(file)) {}
  static std::filesystem::path default_file();

  std::vector<Publisher> list() const;  // by name
  std::optional<std::string> name_for(const PublicKey& key) const;

  // Throws if the name has another key, or the key another name.
  void add(const Publisher& publisher) const;
  void remove(std::string_view name) const;

 private:
  void store(const std::vector<Publisher>& publishers) const;

  std::filesystem::path file_;
};

}  // namespace scoria::trust
