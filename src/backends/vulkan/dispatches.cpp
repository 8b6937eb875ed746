#include "backends/vulkan/dispatches.hpp"

#include <algorithm>

namespace scoria::vulkan {

Dispatches::Dispatches(Context& context, Lowered lowered)
    : context_(context),
      lowered_(std::move(lowered)),
      memory_(plan_memory(lowered_.scratch, context.device.caps().binding_alignment)),
      arena_(context.device, Memory::device, std::max<std::size_t>(memory_.bytes, 1), "a step's working memory") {
  context.pipelines.prepare(lowered_.launches, context.pool);
  for (const Launch& launch : lowered_.launches) {
    entries_.push_back({.pipeline = context.pipelines.pipeline_of(launch.kernel),
                        .layout = context.pipelines.layouts_of(launch.kernel).pipeline});
  }
  write_descriptors();
}

Range Dispatches::resolve(const Place& place) const {
  const auto* const scratch = std::get_if<Scratch>(&place);
  if (scratch == nullptr) return std::get<Range>(place);
  return arena_.range(memory_.offsets[scratch->index], lowered_.scratch[scratch->index].bytes);
}

void Dispatches::write_descriptors() {
  const vk::raii::Device& device = context_.device.handle();
  vk::DescriptorPoolSize buffers{.type = vk::DescriptorType::eStorageBuffer};
  std::vector<vk::DescriptorSetLayout> layouts;
  for (const Launch& launch : lowered_.launches) {
    buffers.descriptorCount += count_of(launch.places);
    layouts.push_back(context_.pipelines.layouts_of(launch.kernel).set);
  }
  descriptor_pool_ =
      device.createDescriptorPool({.maxSets = count_of(layouts), .poolSizeCount = 1, .pPoolSizes = &buffers});
  std::vector<vk::raii::DescriptorSet> sets = device.allocateDescriptorSets(
      {.descriptorPool = descriptor_pool_, .descriptorSetCount = count_of(layouts), .pSetLayouts = layouts.data()});

  for (std::size_t i = 0; i < size(); ++i) {
    entries_[i].descriptors = sets[i].release();  // the pool frees them all
    for (const auto& [binding, place] : launch(i).places) {
      const Range range = resolve(place);
      const vk::DescriptorBufferInfo info{.buffer = range.buffer, .offset = range.offset, .range = range.bytes};
      device.updateDescriptorSets(vk::WriteDescriptorSet{.dstSet = entries_[i].descriptors,
                                                         .dstBinding = binding,
                                                         .descriptorCount = 1,
                                                         .descriptorType = vk::DescriptorType::eStorageBuffer,
                                                         .pBufferInfo = &info},
                                  {});
    }
  }
}

void Dispatches::record(const vk::raii::CommandBuffer& commands, std::size_t index, PushConstants push) const {
  const Entry& entry = entries_[index];
  commands.bindPipeline(vk::PipelineBindPoint::eCompute, entry.pipeline);
  commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, entry.layout, 0, entry.descriptors, {});

  const std::uint32_t limit = context_.device.caps().max_workgroups;
  const auto [width, height, depth] = launch(index).grid;
  auto& [x, y, z] = push.first_workgroup;
  for (z = 0; z < depth; z += limit) {
    for (y = 0; y < height; y += limit) {
      for (x = 0; x < width; x += limit) {
        // The pieces write different bytes, but of the same buffers, which is all that validation can see.
        if (x + y + z > 0) context_.device.compute_barrier(commands);
        commands.pushConstants<PushConstants>(entry.layout, vk::ShaderStageFlagBits::eCompute, 0, push);
        commands.dispatch(std::min(limit, width - x), std::min(limit, height - y), std::min(limit, depth - z));
      }
    }
  }
}

}  // namespace scoria::vulkan
