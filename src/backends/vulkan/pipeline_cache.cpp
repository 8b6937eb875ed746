#include "backends/vulkan/pipeline_cache.hpp"

#include <memory>
#include <span>

#include "base/bytes.hpp"
#include "base/cache_file.hpp"
#include "base/log.hpp"
#include "base/system.hpp"

namespace scoria::vulkan {
namespace {

// Drivers only ever add to a cache, so one that has outgrown this starts again.
constexpr std::size_t kMaxFileBytes = std::size_t{64} << 20;

// The driver's data follows it. Drivers trust that data, and some crash on a damaged copy, hence the checksum.
struct Header {
  std::array<char, 12> magic{'s', 'c', 'o', 'r', 'i', 'a', '-', 'p', 'i', 'p', 'e', 's'};
  std::uint32_t version = 1;
  std::uint64_t checksum = 0;

  bool operator==(const Header&) const = default;
};

Header header_for(std::string_view data) {
  return {.checksum = std::hash<std::string_view>{}(data)};
}

// The file can be tens of megabytes, and the driver keeps its own copy, so it is only mapped. Null if it is not sound.
std::unique_ptr<MappedFile> open_if_sound(const std::filesystem::path& path) {
  std::unique_ptr<MappedFile> file = open_cache_file(path, kMaxFileBytes);
  if (!file || file->text().size() < sizeof(Header)) return nullptr;
  if (load_bytes<Header>(file->bytes().data()) != header_for(file->text().substr(sizeof(Header)))) return nullptr;
  return file;
}

bool write_data(const std::filesystem::path& path, std::span<const std::uint8_t> bytes) {
  const std::string_view data(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const Header header = header_for(data);
  return replace_cache_file(path, {{reinterpret_cast<const char*>(&header), sizeof header}, data});
}

}  // namespace

PipelineCache::PipelineCache(const Device& device, bool stored)
    : path_(cache_folder() / "pipelines" / (device.caps().pipeline_cache_id + ".bin")), writable_(stored) {
  const std::unique_ptr<MappedFile> file = stored ? open_if_sound(path_) : nullptr;
  const std::string_view data = file ? file->text().substr(sizeof(Header)) : "";
  try {
    cache_ = device.handle().createPipelineCache({.initialDataSize = data.size(), .pInitialData = data.data()});
    saved_bytes_ = data.size();
  } catch (const vk::SystemError&) {  // a driver ought to ignore data that it cannot use, but may refuse it
    cache_ = device.handle().createPipelineCache({});
  }
}

void PipelineCache::save() {
  saving_ = std::async(std::launch::async, [this, earlier = std::move(saving_)]() mutable {
    earlier = {};  // waits for it
    write_if_changed();
  });
}

// It is smaller than the file if the driver has ignored that.
void PipelineCache::write_if_changed() {
  if (!writable_) return;
  std::size_t bytes = 0;
  const vk::Result asked = cache_.getDevice().getPipelineCacheData(*cache_, &bytes, nullptr, *cache_.getDispatcher());
  if (asked != vk::Result::eSuccess || bytes == saved_bytes_) return;
  const std::vector<std::uint8_t> data = cache_.getData();
  saved_bytes_ = data.size();
  writable_ = write_data(path_, data);
  if (!writable_) {
    log_warning(
        "Cannot write {}, so the next start will compile the kernels again. Set SCORIA_HOME to a writable folder.",
        quoted_path(path_));
  }
}

}  // namespace scoria::vulkan
