#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "base/file.hpp"

namespace scoria::quantize {

// A file in the making. It lies beside its final place, with ".part" after the name, and stays there if the process
// ends early. One process has it at a time, and any of its threads may read and write. Failures throw ErrorKind::io.
class PartialFile {
 public:
  // Waits while another process has it. `remedy` ends the message if its folder cannot be written.
  PartialFile(std::filesystem::path final_path, std::string_view remedy);
  ~PartialFile();
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  static std::filesystem::path path_for(std::filesystem::path final_path);
  static bool is_in_use(const std::filesystem::path& final_path);

  // Throws unless the disk has room. Where the file system can, it keeps the room.
  void resize(std::uint64_t size);

  void read(std::uint64_t position, std::span<std::byte> bytes) const;
  void write(std::uint64_t position, std::span<const std::byte> bytes) const { file_->write(position, bytes); }

  // Waits until the disk has what was written.
  void sync() const { file_->sync(); }

  // Gives it the final name, in place of any file that has it.
  void finish();

 private:
  bool open_and_lock();
  [[noreturn]] void fail_to(std::string_view action, std::error_code error) const;

  std::filesystem::path final_path_;
  std::filesystem::path path_;
  std::string_view remedy_;
  std::uint64_t wanted_size_ = 0;
  std::unique_ptr<File> file_;
};

}  // namespace scoria::quantize
