#pragma once

#include <cstddef>
#include <span>

namespace scoria {

// Linux kills a process that reads a mapped file past its new end, or from a disk that has gone. While this lives, such
// a read turns the whole mapping into zeros instead. Windows lets nobody cut a file that is mapped.
class ReadGuard {
 public:
  explicit ReadGuard(std::span<const std::byte> mapping);
  ~ReadGuard();
  ReadGuard(const ReadGuard&) = delete;
  ReadGuard& operator=(const ReadGuard&) = delete;

  bool has_zeroed() const;

  struct Slot;

 private:
  Slot* slot_ = nullptr;
};

}  // namespace scoria
