#include "trust/publishers.hpp"

#include <algorithm>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "base/private_file.hpp"
#include "base/system.hpp"
#include "trust/stored_format.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;

constexpr StoredFormat kFormat{.kind = "a list of trusted keys",
                               .remedy = "Restore it from a backup, or move it away and trust the keys again.",
                               .max_bytes = 16'000'000};
constexpr std::size_t kLongestName = 100;  // in bytes

fs::path lock_file_of(const fs::path& file) {
  return file.string() + ".lock";
}

}  // namespace

void check_publisher_name(std::string_view name) {
  const bool is_plain = in_quotes(name, kLongestName) == fmt::format("\"{}\"", name);
  if (name.empty() || !is_plain || name.front() == ' ' || name.back() == ' ') {
    fail(ErrorKind::invalid_argument,
         "{} cannot name a publisher. Use 1 to {} bytes of printable text, with no \" or \\ and no space at its ends.",
         in_quotes(name, kLongestName), kLongestName);
  }
}

fs::path TrustedPublishers::default_file() {
  return state_folder() / "trusted-keys.json";
}

std::vector<Publisher> TrustedPublishers::list() const {
  if (std::error_code error; !fs::exists(file_, error) && !error) return {};
  const Json entries = kFormat.read(file_).value("keys", Json());
  if (!entries.is_array()) kFormat.reject(quoted_path(file_), "it has no \"keys\"");
  std::vector<Publisher> publishers;
  for (const Json& entry : entries) {
    const std::optional<PublicKey> key = public_key_in(entry);
    if (!key || !entry.value("name", Json()).is_string()) kFormat.reject(quoted_path(file_), "an entry is damaged");
    publishers.push_back({entry.value("name", ""), *key});
  }
  std::ranges::sort(publishers, {}, &Publisher::name);
  return publishers;
}

std::optional<std::string> TrustedPublishers::name_for(const PublicKey& key) const {
  const std::vector<Publisher> publishers = list();
  const auto found = std::ranges::find(publishers, key, &Publisher::key);
  return found == publishers.end() ? std::nullopt : std::optional(found->name);
}

void TrustedPublishers::add(const Publisher& publisher) const {
  check_publisher_name(publisher.name);
  const PrivateFile lock(lock_file_of(file_));
  const PrivateFile::Lock held = lock.lock();
  std::vector<Publisher> publishers = list();
  for (const auto& [name, key] : publishers) {
    if (name == publisher.name && key == publisher.key) return;
    if (name == publisher.name) {
      fail(ErrorKind::bad_file, "{} already names the key {}. Choose another name, or `scoria keys remove` it first.",
           in_quotes(name), fingerprint(key));
    }
    if (key == publisher.key) {
      fail(ErrorKind::bad_file, "That key is already trusted as {}. To rename it, `scoria keys remove` it first.",
           in_quotes(name));
    }
  }
  publishers.push_back(publisher);
  store(publishers);
}

void TrustedPublishers::remove(std::string_view name) const {
  const PrivateFile lock(lock_file_of(file_));
  const PrivateFile::Lock held = lock.lock();
  std::vector<Publisher> publishers = list();
  if (std::erase_if(publishers, [&](const Publisher& publisher) { return publisher.name == name; }) == 0) {
    fail(ErrorKind::not_found, "No trusted key has the name {}. `scoria keys list` shows them.", in_quotes(name));
  }
  store(publishers);
}

// Under the lock. Readers, and a crash, leave the old file or the new.
void TrustedPublishers::store(const std::vector<Publisher>& publishers) const {
  Json entries = Json::array();
  for (const auto& [name, key] : publishers) {
    entries.push_back({{"name", name}});
    entries.back().update(hex_object(key));
  }
  const std::string text = Json{{"version", kFormat.version}, {"keys", std::move(entries)}}.dump(2) + '\n';
  kFormat.check_size(text.size(), quoted_path(file_));
  const PrivateFile partial(file_.string() + ".partial");
  partial.truncate(0);
  partial.append(text);
  partial.sync();
  fs::rename(partial.path(), file_);
}

}  // namespace scoria::trust
