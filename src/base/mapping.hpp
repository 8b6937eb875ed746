// What stands behind a MappedFile, and the list of all of them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/read_guard.hpp"

namespace scoria {

// The file stays open, so that it can be watched whatever becomes of its name.
class Mapping {
 public:
  explicit Mapping(const std::filesystem::path& path);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  // If so, bytes() may have given anything since.
  bool has_changed() const { return (guard_ && guard_->has_zeroed()) || file_.version() != version_; }

 private:
  std::filesystem::path path_;
  File file_;
  std::optional<File::Version> version_;
  std::span<const std::byte> bytes_;
  std::optional<ReadGuard> guard_;  // unless the file is empty
};

// The list keeps a mapping alive. It takes none that is empty.
void list_mapping(std::shared_ptr<const Mapping> mapping);
void unlist_mapping(const void* address);

// Those of the list that hold any of `bytes`.
std::vector<std::shared_ptr<const Mapping>> mappings_of(std::span<const std::byte> bytes);

}  // namespace scoria
