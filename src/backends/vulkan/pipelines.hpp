#pragma once

#include <map>
#include <span>

#include "backends/vulkan/launch.hpp"
#include "backends/vulkan/pipeline_cache.hpp"
#include "base/thread_pool.hpp"

namespace scoria::vulkan {

// The pipelines that a device's programs have needed so far.
class Pipelines {
 public:
  struct Layouts {
    vk::raii::DescriptorSetLayout set;
    vk::raii::PipelineLayout pipeline;
  };

  explicit Pipelines(const Device& device) : device_(device), cache_(device) {}

  // Compiles those that are new, on all threads.
  void prepare(std::span<const Launch> launches, ThreadPool& pool);

  const Layouts& layouts_of(const Kernel& kernel) const { return layouts_.at(kernel.shader); }
  vk::Pipeline pipeline_of(const Kernel& kernel) const { return pipelines_.at(kernel); }

 private:
  Layouts create_layouts(const Shader& shader) const;
  vk::raii::Pipeline create_pipeline(const Kernel& kernel) const;

  const Device& device_;
  PipelineCache cache_;
  std::map<const Shader*, Layouts> layouts_;
  std::map<Kernel, vk::raii::Pipeline> pipelines_;
};

}  // namespace scoria::vulkan
