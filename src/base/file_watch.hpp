#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace scoria {

class Mapping;

// Another program may cut a mapped file or write over it. Reading it then gives zeros or the new bytes, and no crash.
// So whoever has read it asks here before the result counts. A file that is moved, removed or has its name taken by
// another has not changed.
class FileWatch {
 public:
  FileWatch() = default;
  explicit FileWatch(std::span<const std::byte> bytes) { add(bytes); }

  // Watches the MappedFile that holds `bytes`, if one does, as from when that was opened.
  void add(std::span<const std::byte> bytes);

  // These take a system call for each file. Threads may share them.
  bool has_changed() const;
  void check() const;

 private:
  std::vector<std::shared_ptr<const Mapping>> files_;
};

}  // namespace scoria
