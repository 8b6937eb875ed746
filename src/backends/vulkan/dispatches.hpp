#pragma once

#include <vector>

#include "backends/vulkan/context.hpp"
#include "backends/vulkan/lowering.hpp"

namespace scoria::vulkan {

// Lowered launches made ready to record: their working memory, descriptors and pipelines.
class Dispatches {
 public:
  Dispatches(Context& context, Lowered lowered);

  std::span<const Launch> launches() const { return lowered_.launches; }
  std::uint64_t workgroups(std::size_t index) const;

  // Whether the workspace is still the one that attach() found. All below needs that, as do earlier recordings.
  bool is_attached() const { return generation_ == context_.workspace.generation(); }
  void attach();

  const Buffer& block_of(ValueId value) const;
  Range range_of(ValueId value) const { return resolve(lowered_.values.at(value)); }

  bool needs_barrier(std::size_t index) const {
    return index > 0 && launches()[index].stage != launches()[index - 1].stage;
  }
  // The workgroups from `from` up to `end`, of one dispatch.
  void record(const vk::raii::CommandBuffer& commands, Cursor from, std::uint64_t end, PushConstants push) const;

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
  ScratchLayout scratch_;
  std::optional<std::uint64_t> generation_;
  vk::raii::DescriptorPool descriptor_pool_ = nullptr;
  std::vector<Entry> entries_;
};

}  // namespace scoria::vulkan
