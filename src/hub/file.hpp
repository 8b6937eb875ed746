#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/file.hpp"

namespace scoria::hub {

// A file open for writing, made along with its folders if need be. Failures throw std::filesystem::filesystem_error.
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

}  // namespace scoria::hub
