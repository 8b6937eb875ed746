#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

namespace scoria::test {

// Its name has a space and an accent, as users' folders do.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    do {
      path_ = std::filesystem::temp_directory_path() / ("scoria tést " + std::to_string(std::random_device()()));
    } while (!std::filesystem::create_directory(path_));
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  // Replaces the file instead of overwriting it, so that a mapping of the old one stays whole.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const {
    std::filesystem::path file = path_ / name;
    std::filesystem::remove(file);
    if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush))
      throw std::runtime_error("Cannot write a file");
    return file;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace scoria::test
