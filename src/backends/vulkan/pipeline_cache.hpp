#pragma once

#include <filesystem>
#include <future>

#include "backends/vulkan/device.hpp"

namespace scoria::vulkan {

// The driver's compiled kernels, kept on disk between runs. A file that is damaged or of another version is ignored
// and replaced. If the folder cannot be written, save() warns and the next run compiles again.
class PipelineCache {
 public:
  // Unless it is `stored`, it starts empty and is never written.
  PipelineCache(const Device& device, bool stored);

  const vk::raii::PipelineCache& handle() const { return cache_; }

  // Writes the file if the cache's size has changed, in the background. The destructor waits for that.
  void save();

 private:
  void write_if_changed();

  std::filesystem::path path_;
  std::size_t saved_bytes_ = 0;
  bool writable_;
  vk::raii::PipelineCache cache_ = nullptr;
  std::future<void> saving_;  // last, so that it ends first
};

}  // namespace scoria::vulkan
