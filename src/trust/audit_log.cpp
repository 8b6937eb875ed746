#include "trust/audit_log.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/system.hpp"
#include "trust/audit_reader.hpp"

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
      file_(std::make_unique<PrivateFile>(path_)) {
  try {
    for (const std::string& line : last_lines(path_, 1)) refuse_unless_ours(line);
  } catch (const Error&) {
    if (file_->is_at_its_path()) throw;
  }
}

void AuditLog::make_room(std::size_t records) {
  const std::scoped_lock lock(mutex_);
  follow_path();
  file_->reserve(records * kRoomPerRecord);
}

Receipt AuditLog::append(std::string_view id, Json fields) {
  const std::scoped_lock lock(mutex_);
  const PrivateFile::Lock held = lock_at_head();
  if (torn_bytes_ > 0) fields["torn_bytes"] = torn_bytes_;

  std::string line = sign_record(id, head_, fields, signing_key_);
  const std::string bytes = encoding_.encoded(line + '\n');
  try {
    file_->append(bytes);
  } catch (const Error&) {
    file_->truncate(*known_size_);
    throw;
  }
  *known_size_ += bytes.size();
  head_ = line_hash(line);
  torn_bytes_ = 0;
  return {.line = std::move(line), .salt = salt(id)};
}

void AuditLog::follow_path() {
  if (file_->is_at_its_path()) return;
  file_ = std::make_unique<PrivateFile>(path_);
  known_size_.reset();
}

// The file can be moved away at any moment, also while this waits for its lock. So it is only read through a path
// that is seen to lead to it afterwards.
PrivateFile::Lock AuditLog::lock_at_head() {
  while (true) {
    {
      PrivateFile::Lock held = file_->lock();
      std::optional<LinesBackward> lines;
      try {
        if (file_->size() != known_size_) lines.emplace(path_);
      } catch (const Error&) {
        if (file_->is_at_its_path()) throw;
      }
      if (file_->is_at_its_path()) {
        if (lines) read_head(*lines);
        return held;
      }
    }
    follow_path();
  }
}

void AuditLog::refuse_unless_ours(std::string_view line) const {
  if (!is_signed_by_another(line, signing_key_.public_key())) return;
  fail(ErrorKind::bad_file,
       "The audit log {} is signed by another key than this machine's. Put that key back, or move the log away.",
       quoted_path(path_));
}

// A last line with no line break is either whole, as an editor may leave it, or was torn by a crash.
void AuditLog::read_head(LinesBackward& lines) {
  encoding_ = lines.encoding();
  std::optional<LogLine> last = lines.next();
  if (last && last->is_torn()) {
    set_aside(last->start, last->end);
    last = lines.next();
  } else if (last && !last->has_break) {
    file_->append(encoding_.encoded("\n"));
  }
  if (last) refuse_unless_ours(last->text);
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
