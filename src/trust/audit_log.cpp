#include "trust/audit_log.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/system.hpp"
#include "trust/log_lines.hpp"

namespace scoria::trust {
namespace {

constexpr std::size_t kRoomPerRecord = 4096;  // a record takes under half of it

}  // namespace

std::filesystem::path default_audit_log() {
  return state_folder() / "audit.jsonl";
}

AuditLog::AuditLog(std::filesystem::path file, DeviceKey key)
    : path_(std::move(file)),
      device_key_(key),
      signing_key_(key.signing_key(Scheme::ed25519)),
      file_(std::make_unique<PrivateFile>(path_)) {}

void AuditLog::make_room(std::size_t records) {
  const std::scoped_lock lock(mutex_);
  follow_path();
  file_->reserve(records * kRoomPerRecord);
}

Receipt AuditLog::append(std::string_view id, Json fields) {
  const std::scoped_lock lock(mutex_);
  follow_path();
  const PrivateFile::Lock held = file_->lock();
  if (file_->size() != known_size_) read_head();
  if (torn_bytes_ > 0) fields["torn_bytes"] = torn_bytes_;

  std::string line = sign_record(id, head_, fields, signing_key_);
  try {
    file_->append(line + '\n');
  } catch (const Error&) {
    file_->truncate(*known_size_);
    throw;
  }
  *known_size_ += line.size() + 1;
  head_ = line_hash(line);
  torn_bytes_ = 0;
  return {.line = std::move(line), .salt = salt(id)};
}

void AuditLog::follow_path() {
  if (file_->is_at_its_path()) return;
  file_ = std::make_unique<PrivateFile>(path_);
  known_size_.reset();
}

// A last line with no line break is either whole, as an editor may leave it, or was torn by a crash.
void AuditLog::read_head() {
  LinesBackward lines(path_);
  std::optional<LogLine> last = lines.next();
  if (last && last->is_torn()) {
    set_aside(last->start, last->end);
    last = lines.next();
  } else if (last && !last->has_break) {
    file_->append("\n");
  }
  head_ = last ? std::optional(line_hash(last->text)) : std::nullopt;
  known_size_ = file_->size();
}

void AuditLog::set_aside(std::uint64_t start, std::uint64_t end) {
  const PrivateFile torn(std::filesystem::path(path_).concat(".torn"));
  for (std::uint64_t position = start; position < end; position += kMaxRecordBytes) {
    torn.append(file_->read(position, kMaxRecordBytes));
  }
  torn.append("\n");
  torn.sync();
  file_->truncate(start);
  torn_bytes_ += end - start;
  log_warning("The audit log ended in a torn line of {} bytes, which is now in {}.", end - start,
              quoted_path(torn.path()));
}

}  // namespace scoria::trust
