#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/json_fwd.hpp"

namespace scoria::hub {

// A file of the cache, open for writing. It is made if need be, along with its folders, and in place of anything that
// is no file. Failures throw std::filesystem::filesystem_error.
class WritableFile {
 public:
  explicit WritableFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return file_.size(); }

  void write(std::uint64_t position, std::string_view bytes) { file_.write(position, std::as_bytes(std::span(bytes))); }
  void clear() { file_.resize(0); }

  // Flushes first, so that not even a power cut leaves the new name on unfinished contents.
  void publish_as(const std::filesystem::path& name);

  // Takes the file's lock, which lasts until this is destroyed. Says so if it has to wait for another program.
  void lock(std::string_view purpose);
  bool is_locked() const { return file_.is_locked_by_another(); }

 private:
  std::filesystem::path path_;
  File file_;
};

// A small file of the cache. One that is absent or cannot be read is empty, as text or as an object.
std::string read_note(const std::filesystem::path& path);
Json read_json_note(const std::filesystem::path& path);

}  // namespace scoria::hub
