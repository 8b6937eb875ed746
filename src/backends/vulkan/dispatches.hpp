#pragma once

#include <vector>

#include "backends/vulkan/context.hpp"
#include "backends/vulkan/lowering.hpp"

namespace scoria::vulkan {

// Lowered launches made ready to record: their working memory, descriptors and pipelines.
class Dispatches {
 public:
  Dispatches(Context& context, Lowered lowered);

  std::size_t size() const { return entries_.size(); }
  const Launch& launch(std::size_t index) const { return lowered_.launches[index]; }

  const Buffer& arena() const { return arena_; }
  Range range_of(ValueId value) const { return resolve(lowered_.values.at(value)); }

  bool needs_barrier(std::size_t index) const { return index > 0 && launch(index).stage != launch(index - 1).stage; }
  void record(const vk::raii::CommandBuffer& commands, std::size_t index, PushConstants push) const;

 private:
  struct Entry {
    vk::Pipeline pipeline;
    vk::PipelineLayout layout;
    vk::DescriptorSet descriptors;
  };

  Range resolve(const Place& place) const;
  void write_descriptors();

  Context& context_;
  Lowered lowered_;
  MemoryPlan memory_;
  Buffer arena_;
  vk::raii::DescriptorPool descriptor_pool_ = nullptr;
  std::vector<Entry> entries_;
};

}  // namespace scoria::vulkan
