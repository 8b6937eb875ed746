#pragma once

#include <filesystem>

#include "backends/vulkan/device.hpp"

namespace scoria::vulkan {

// The driver's compiled kernels, kept on disk between runs. A file that is damaged or of another version is ignored
// and replaced. If the folder cannot be written, save() warns and the next run compiles again.
class PipelineCache {
 public:
  explicit PipelineCache(const Device& device);

  const vk::raii::PipelineCache& handle() const { return cache_; }

  // Writes the file if the cache has grown.
  void save();

 private:
  std::filesystem::path path_;
  std::size_t saved_bytes_ = 0;
  bool writable_ = true;
  vk::raii::PipelineCache cache_ = nullptr;
};

}  // namespace scoria::vulkan
