#include "trust/device_key.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/operating_system.hpp"
#include "base/private_file.hpp"
#include "base/system.hpp"
#include "trust/stored_format.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;

constexpr StoredFormat kFormat{"a device key",
                               "Restore it from a backup, or move it and the audit log away to start anew."};

// The file appears whole or not at all, and the lock lets only the first of several processes make it.
void make_key_file(const fs::path& file) {
  const PrivateFile lock(file.string() + ".lock");
  const PrivateFile::Lock held = lock.lock();
  if (fs::exists(file)) return;
  if (fs::is_symlink(file)) {
    fail(ErrorKind::io, "The device key {} is a link that leads nowhere. Mount its disk, or remove the link.",
         quoted_path(file));
  }
  const fs::path partial = file.string() + ".partial";
  fs::remove(partial);
  const PrivateFile key(partial);
  key.append(json_text({{"version", kFormat.version}, {"secret", to_hex(random_secret())}}) + '\n');
  key.sync();
  fs::rename(partial, file);
}

Digest read_secret(const fs::path& file) {
  const Json text = kFormat.read(file).value("secret", Json());
  const auto secret = text.is_string() ? array_from_hex<Digest>(text.get<std::string>()) : std::nullopt;
  if (!secret) kFormat.reject(quoted_path(file), "its secret is damaged");
  return *secret;
}

}  // namespace

fs::path DeviceKey::default_file() {
  return state_folder() / "device-key.json";
}

DeviceKey DeviceKey::load_or_make(const fs::path& file) {
  std::error_code unknown;
  if (!fs::exists(file, unknown)) make_key_file(file);
  if (is_open_to_others(file)) {
    log_warning("Other users can read the device key {}. {}", quoted_path(file),
                kIsWindows ? "Remove them under Properties, Security." : "Give it the mode 600.");
  }
  return DeviceKey(read_secret(file));
}

SigningKey DeviceKey::signing_key(Scheme scheme) const {
  return {scheme, derive(fmt::format("scoria 1 {} key", name_of(scheme)))};
}

}  // namespace scoria::trust
