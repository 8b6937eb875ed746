#pragma once

#include <vector>

#include "backends/vulkan/context.hpp"
#include "backends/vulkan/lowering.hpp"

namespace scoria::vulkan {

// Lowered launches made ready to record: their working memory, descriptors, pipelines and barriers.
class Dispatches {
 public:
  Dispatches(Context& context, Lowered lowered);

  std::size_t size() const { return entries_.size(); }
  const Launch& launch(std::size_t index) const { return lowered_.launches[index]; }

  const Buffer& arena() const { return arena_; }
  Range range_of(ValueId value) const { return resolve(lowered_.values.at(value)); }

  // Whether it depends on one since the last barrier.
  bool needs_barrier(std::size_t index) const { return entries_[index].after_barrier; }
  void record(const vk::raii::CommandBuffer& commands, std::size_t index, PushConstants push) const;

 private:
  struct Entry {
    vk::Pipeline pipeline;
    vk::PipelineLayout layout;
    vk::DescriptorSet descriptors;
    bool after_barrier = false;
  };

  Range resolve(const Place& place) const;
  void write_descriptors();
  void place_barriers();

  Context& context_;
  Lowered lowered_;
  MemoryPlan memory_;
  Buffer arena_;
  vk::raii::DescriptorPool descriptor_pool_ = nullptr;
  std::vector<Entry> entries_;
};

}  // namespace scoria::vulkan
