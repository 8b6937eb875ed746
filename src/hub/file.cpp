#include "hub/file.hpp"

#include "base/cache_path.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "base/text_file.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

File open_with_folders(const fs::path& path) {
  fs::create_directories(path.parent_path());
  clear_way_for(fs::file_type::regular, path);
  return {path, File::Use::write,
          [path](std::string_view, std::error_code cause) { throw fs::filesystem_error("write", path, cause); }};
}

}  // namespace

WritableFile::WritableFile(fs::path path) : path_(std::move(path)), file_(open_with_folders(path_)) {}

void WritableFile::publish_as(const fs::path& name) {
  file_.sync();
  clear_way_for(fs::file_type::regular, name);
  fs::rename(path_, name);
  path_ = name;
}

void WritableFile::lock(std::string_view purpose) {
  const File::Attempt attempt = file_.try_lock();
  if (attempt == File::Attempt::unsupported) {  // as on some network file systems
    log_warning("The cache's file system has no locks: do not run two downloads of {} at once.", purpose);
  } else if (attempt == File::Attempt::held_by_another) {
    log_info("Waiting for another program that is downloading {}.", purpose);
    file_.lock();
  }
}

std::string read_note(const fs::path& path) {
  try {
    return read_text_file(path);
  } catch (const Error&) {
    return "";
  }
}

Json read_json_note(const fs::path& path) {
  try {
    Json note = parse_json(read_note(path), "A note");
    return note.is_object() ? std::move(note) : Json::object();
  } catch (const Error&) {
    return Json::object();
  }
}

}  // namespace scoria::hub
