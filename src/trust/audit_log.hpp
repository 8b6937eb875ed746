#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/private_file.hpp"
#include "trust/log_lines.hpp"
#include "trust/record.hpp"

namespace scoria::trust {

std::filesystem::path default_audit_log();

// Appends to the chain of records. Threads may share one, and processes its file. It reads no more than the last line,
// so a long log costs nothing. If the file is moved away, a new chain begins. One that another key has signed is
// refused.
class AuditLog {
 public:
  explicit AuditLog(std::filesystem::path file = default_audit_log(), DeviceKey key = DeviceKey::load_or_make());

  // Throws unless the disk has room for so many records, and keeps that room where the file system can.
  void make_room(std::size_t records);

  // Once this returns, the record outlives the process. If it throws, the log is as it was.
  Receipt append(std::string_view id, Json fields);

  Digest salt(std::string_view id) const { return salt_of(id, device_key_); }

 private:
  void follow_path();
  PrivateFile::Lock lock_at_head();
  void refuse_unless_ours(std::string_view line) const;
  void read_head(LinesBackward& lines);
  void set_aside(std::uint64_t start, std::uint64_t end);

  std::filesystem::path path_;
  DeviceKey device_key_;
  SigningKey signing_key_;

  std::mutex mutex_;  // guards the members below
  std::unique_ptr<PrivateFile> file_;
  std::optional<std::uint64_t> known_size_;  // at which head_ was the last line's hash
  std::optional<Digest> head_;
  LogEncoding encoding_;
  std::uint64_t torn_bytes_ = 0;  // set aside, and not yet noted in a record
};

}  // namespace scoria::trust
