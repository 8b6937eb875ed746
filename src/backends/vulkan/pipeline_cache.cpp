#include "backends/vulkan/pipeline_cache.hpp"

#include <fstream>
#include <span>

#include "base/display.hpp"
#include "base/log.hpp"
#include "base/system.hpp"

namespace scoria::vulkan {
namespace {

// Drivers only ever add to a cache, so one that has outgrown this starts again.
constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{64} << 20;

// The driver's data follows it. Drivers trust that data, and some crash on a damaged copy, hence the checksum.
struct Header {
  std::array<char, 12> magic{'s', 'c', 'o', 'r', 'i', 'a', '-', 'p', 'i', 'p', 'e', 's'};
  std::uint32_t version = 1;
  std::uint64_t checksum = 0;

  bool operator==(const Header&) const = default;
};

Header header_for(std::span<const std::uint8_t> data) {
  const std::string_view text(reinterpret_cast<const char*>(data.data()), data.size());
  return {.checksum = std::hash<std::string_view>{}(text)};
}

std::vector<std::uint8_t> read_data(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error || bytes < sizeof(Header) || bytes > kMaxFileBytes) return {};
  Header header;
  std::vector<std::uint8_t> data(bytes - sizeof header);
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  file.read(reinterpret_cast<char*>(data.data()), std::ssize(data));
  return file && header == header_for(data) ? data : std::vector<std::uint8_t>{};
}

// By way of a name of its own, so that another process never reads half a file.
bool write_data(const std::filesystem::path& path, std::span<const std::uint8_t> data) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  const auto partial = std::filesystem::path(path).concat(fmt::format(".{:x}", random_seed()));
  const Header header = header_for(data);
  std::ofstream file(partial, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&header), sizeof header);
  file.write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
  file.close();
  if (file) std::filesystem::rename(partial, path, error);
  if (file && !error) return true;
  std::filesystem::remove(partial, error);
  return false;
}

}  // namespace

PipelineCache::PipelineCache(const Device& device)
    : path_(cache_folder() / "pipelines" / (device.caps().pipeline_cache_id + ".bin")) {
  const std::vector<std::uint8_t> data = read_data(path_);
  saved_bytes_ = data.size();
  cache_ = device.handle().createPipelineCache({.initialDataSize = data.size(), .pInitialData = data.data()});
}

void PipelineCache::save() {
  if (!writable_) return;
  const std::vector<std::uint8_t> data = cache_.getData();
  if (data.size() <= saved_bytes_) return;
  saved_bytes_ = data.size();
  writable_ = write_data(path_, data);
  if (!writable_) {
    log_warning(
        "Cannot write {}, so the next start will compile the kernels again. Set SCORIA_HOME to a writable folder.",
        in_quotes(path_.string()));
  }
}

}  // namespace scoria::vulkan
