#include "quantize/partial_file.hpp"

#include <system_error>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"

namespace scoria::quantize {

std::filesystem::path PartialFile::path_for(std::filesystem::path final_path) {
  return final_path.concat(".part");
}

PartialFile::PartialFile(std::filesystem::path final_path, std::string_view remedy)
    : final_path_(std::move(final_path)), path_(path_for(final_path_)), remedy_(remedy) {
  while (!open_and_lock()) file_.reset();
}

// An empty one holds nothing to resume from.
PartialFile::~PartialFile() {
  std::error_code ignored;
  if (file_->is_at(path_) && std::filesystem::file_size(path_, ignored) == 0) std::filesystem::remove(path_, ignored);
}

// False if the process that had the file has finished or removed it.
bool PartialFile::open_and_lock() {
  file_ = std::make_unique<File>(path_, File::Use::write, [this](std::string_view action, std::error_code cause) {
    fail_to(action == "opened" ? "made" : action, cause);
  });
  // Some network file systems have no locks. Even there the checksums keep two writers from making a wrong file.
  if (file_->try_lock() == File::Attempt::held_by_another) {
    log_info("Waiting for another process, which is writing {}.", quoted_path(final_path_));
    file_->lock();
  }
  return file_->is_at(path_);
}

bool PartialFile::is_in_use(const std::filesystem::path& final_path) {
  try {
    const auto give_up = [](std::string_view, std::error_code cause) { throw std::system_error(cause); };
    return File(path_for(final_path), File::Use::read, give_up).is_locked_by_another();
  } catch (const std::system_error&) {
    return false;
  }
}

void PartialFile::resize(std::uint64_t size) {
  wanted_size_ = size;
  file_->resize(size);
}

void PartialFile::read(std::uint64_t position, std::span<std::byte> bytes) const {
  if (file_->read(position, bytes) < bytes.size())
    fail_to("read", std::make_error_code(std::errc::no_message_available));
}

void PartialFile::finish() {
  std::error_code error;
  std::filesystem::rename(path_, final_path_, error);
  if (error) fail_to("renamed", error);
}

void PartialFile::fail_to(std::string_view action, std::error_code error) const {
  const std::string cause = fmt::format("{} cannot be {}: {}.", quoted_path(path_), action, error.message());
  if (!is_lack_of_room(error)) fail(ErrorKind::io, "{} {}", cause, remedy_);
  fail(ErrorKind::io, "{} Make room for {} there, and the next try goes on from what is done. Or: {}", cause,
       wanted_size_ > 0 ? human_size(wanted_size_) : "it", remedy_);
}

}  // namespace scoria::quantize
