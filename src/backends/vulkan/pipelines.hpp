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
  struct Module {
    vk::raii::ShaderModule code;
    vk::raii::DescriptorSetLayout set_layout;
    vk::raii::PipelineLayout layout;
  };

  explicit Pipelines(const Device& device) : device_(device), cache_(device) {}

  // Compiles those that are new, on all threads.
  void prepare(std::span<const Launch> launches, ThreadPool& pool);

  const Module& module_of(const Kernel& kernel) const { return modules_.at(kernel.shader); }
  vk::Pipeline pipeline_of(const Kernel& kernel) const { return pipelines_.at(kernel); }

 private:
  Module create_module(const Shader& shader) const;
  vk::raii::Pipeline create_pipeline(const Kernel& kernel) const;

  const Device& device_;
  PipelineCache cache_;
  std::map<const Shader*, Module> modules_;
  std::map<Kernel, vk::raii::Pipeline> pipelines_;
};

}  // namespace scoria::vulkan
