#pragma once

#include <map>
#include <span>

#include "backends/vulkan/launch.hpp"
#include "backends/vulkan/pipeline_cache.hpp"

namespace scoria::vulkan {

// The pipelines that a device's programs have needed so far.
class Pipelines {
 public:
  struct Layouts {
    vk::raii::DescriptorSetLayout set;
    vk::raii::PipelineLayout pipeline;
  };

  Pipelines(const Device& device, int threads, bool stored)
      : device_(device), threads_(threads), cache_(device, stored) {}

  // Compiles those that are new, on threads of its own, so that weights can load meanwhile.
  void prepare(std::span<const Launch> launches);

  const Layouts& layouts_of(const Kernel& kernel) const { return layouts_.at(kernel.shader); }
  vk::Pipeline pipeline_of(const Kernel& kernel) const { return pipelines_.at(kernel); }

 private:
  Layouts create_layouts(const Shader& shader) const;
  vk::raii::Pipeline create_pipeline(const Kernel& kernel) const;

  const Device& device_;
  int threads_;
  PipelineCache cache_;
  std::map<const Shader*, Layouts> layouts_;
  std::map<Kernel, vk::raii::Pipeline> pipelines_;
};

}  // namespace scoria::vulkan
