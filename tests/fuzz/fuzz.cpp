#include "fuzz/fuzz.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <scoria/error.hpp>

#include "base/system.hpp"

namespace scoria {
namespace {

namespace fs = std::filesystem;

class Scratch {
 public:
  Scratch() { fs::create_directory(path_); }
  ~Scratch() { fs::remove_all(path_); }

  const fs::path& use() {
    is_used_ = true;
    return path_;
  }

  void clear() {
    if (!is_used_) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) fs::remove_all(entry);
    is_used_ = false;
  }

 private:
  fs::path path_ = (fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()) /
                   fmt::format("scoria-fuzz-{:x}", random_seed());
  bool is_used_ = false;
};

Scratch scratch;

}  // namespace

void expect(bool holds, std::string_view what, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: expected that {}\n", where.file_name(), where.line(), what);
  std::abort();
}

const fs::path& scratch_folder() {
  return scratch.use();
}

fs::path scratch_file(std::string_view name, std::string_view bytes) {
  fs::path path = scratch_folder() / name;
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  expect(static_cast<bool>(file << bytes << std::flush), "the scratch folder can be written");
  return path;
}

}  // namespace scoria

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  scoria::scratch.clear();
  try {
    scoria::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const scoria::Error& refusal) {
    scoria::expect(*refusal.what() != '\0', "a refusal gives its cause");
  }
  return 0;
}
