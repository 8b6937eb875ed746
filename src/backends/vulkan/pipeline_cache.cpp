#include "backends/vulkan/pipeline_cache.hpp"

#include <fstream>
#include <span>

#include "base/display.hpp"
#include "base/log.hpp"
#include "base/replace_file.hpp"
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

std::string_view as_text(std::span<const std::uint8_t> data) {
  return {reinterpret_cast<const char*>(data.data()), data.size()};
}

Header header_for(std::span<const std::uint8_t> data) {
  return {.checksum = std::hash<std::string_view>{}(as_text(data))};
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

bool write_data(const std::filesystem::path& path, std::span<const std::uint8_t> data) {
  const Header header = header_for(data);
  return replace_file(path, {{reinterpret_cast<const char*>(&header), sizeof header}, as_text(data)});
}

}  // namespace

PipelineCache::PipelineCache(const Device& device, bool stored)
    : path_(cache_folder() / "pipelines" / (device.caps().pipeline_cache_id + ".bin")), writable_(stored) {
  const std::vector<std::uint8_t> data = stored ? read_data(path_) : std::vector<std::uint8_t>{};
  saved_bytes_ = data.size();
  cache_ = device.handle().createPipelineCache({.initialDataSize = data.size(), .pInitialData = data.data()});
}

void PipelineCache::save() {
  saving_ = std::async(std::launch::async, [this, earlier = std::move(saving_)]() mutable {
    earlier = {};  // waits for it
    write_if_grown();
  });
}

void PipelineCache::write_if_grown() {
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
