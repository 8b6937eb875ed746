// An open file, in the terms that Linux and Windows share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace scoria {

// Others may open, move or remove the file meanwhile. Any thread may read and write.
class File {
 public:
  enum class Use : std::uint8_t {
    read,    // of any kind; opening a pipe does not wait
    write,   // and read. It is made if need be; a link is not followed
    append,  // and read. It is made if need be, for its owner alone
  };
  enum class Kind : std::uint8_t { regular, folder, other };
  enum class Attempt : std::uint8_t { locked, held_by_another, unsupported };

  // Must throw. `action` completes "The file cannot be": "opened", "read", "written" or "locked".
  using Failure = std::function<void(std::string_view action, std::error_code cause)>;

  File(const std::filesystem::path& path, Use use, Failure fail);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  Kind kind() const;
  std::uint64_t size() const;

  // These change when the file is cut or written to, but not when it is moved, linked or removed. Nothing if the system
  // cannot tell any more.
  struct Version {
    std::uint64_t size = 0;
    std::int64_t written = 0;  // a time, in the system's own units

    bool operator==(const Version&) const = default;
  };
  std::optional<Version> version() const;

  // False once the file has been moved away, removed or replaced.
  bool is_at(const std::filesystem::path& path) const;

  // Returns the count, which falls short only if the file ends.
  std::size_t read(std::uint64_t position, std::span<std::byte> bytes) const;

  // For Use::write and Use::append. A failure may leave a part of the bytes written.
  void write(std::uint64_t position, std::span<const std::byte> bytes) const;
  void append(std::span<const std::byte> bytes) const;

  // These two fail unless the disk has room. Where the file system can, it keeps the room.
  void resize(std::uint64_t size) const;
  void reserve(std::uint64_t more_bytes) const;

  // Waits until the disk has what was written.
  void sync() const;

  // The lock hinders only other locks, of any process. It ends with this File, or with its process.
  Attempt try_lock() const;
  void lock() const;
  void unlock() const;
  bool is_locked_by_another() const;

  // The first `size` bytes, read-only. They outlast this File, until unmap().
  void* map(std::size_t size) const;
  static void unmap(void* address, std::size_t size);

 private:
  std::size_t read_some(std::uint64_t position, std::span<std::byte> bytes) const;
  std::size_t write_some(std::optional<std::uint64_t> position, std::span<const std::byte> bytes) const;

  Failure fail_;
  std::intptr_t handle_ = -1;
};

bool is_lack_of_room(std::error_code error);

// Whether the file's permissions let other users than its owner and the administrators read it.
bool is_open_to_others(const std::filesystem::path& path);

// A text that changes whenever the file does, also if a program puts the time of writing back.
std::string change_stamp(const std::filesystem::path& path, std::error_code& error);

}  // namespace scoria
