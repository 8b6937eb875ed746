#include "backends/vulkan/dispatches.hpp"

#include <utility>

#include "backends/vulkan/descriptors.hpp"

namespace scoria::vulkan {

Dispatches::Dispatches(Context& context, Lowered lowered)
    : context_(context), lowered_(std::move(lowered)), scratch_(lay_out(lowered_.scratch, context.device.caps())) {
  context.pipelines.prepare(lowered_.launches);
  const std::optional<Tier> wrong_tier = context.device.faults().lowest_wrong_tier;
  for (Launch& launch : lowered_.launches) {
    entries_.push_back({.pipeline = context.pipelines.pipeline_of(launch.kernel),
                        .layout = context.pipelines.layouts_of(launch.kernel).pipeline});
    if (wrong_tier && context.device.tier() >= *wrong_tier && launch.cost.flops_per_key > 0) --launch.grid[0];
  }
}

std::uint64_t Dispatches::workgroups(std::size_t index) const {
  const auto [width, height, depth] = launches()[index].grid;
  return std::uint64_t{width} * height * depth;
}

void Dispatches::attach() {
  context_.workspace.reserve(scratch_.block_bytes);
  write_descriptors();
  generation_ = context_.workspace.generation();
}

const Buffer& Dispatches::block_of(ValueId value) const {
  return context_.workspace.block(scratch_.spots[lowered_.values.at(value).index].block);
}

Range Dispatches::resolve(const Place& place) const {
  const auto* const scratch = std::get_if<Scratch>(&place);
  if (scratch == nullptr) return std::get<Range>(place);
  const auto [block, offset] = scratch_.spots[scratch->index];
  return context_.workspace.block(block).range(offset, lowered_.scratch[scratch->index].bytes);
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

  for (std::size_t i = 0; i < entries_.size(); ++i) {
    entries_[i].descriptors = sets[i].release();  // the pool frees them all
    for (const auto& [binding, place] : launches()[i].places) {
      write_descriptor(context_.device, entries_[i].descriptors, binding, resolve(place));
    }
  }
}

void Dispatches::record(const vk::raii::CommandBuffer& commands, Cursor from, std::uint64_t end,
                        PushConstants push) const {
  const Entry& entry = entries_[from.dispatch];
  commands.bindPipeline(vk::PipelineBindPoint::eCompute, entry.pipeline);
  commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, entry.layout, 0, entry.descriptors, {});
  const Device& device = context_.device;
  for (const Box& box : boxes_of(launches()[from.dispatch].grid, from.workgroup, end, device.caps().max_workgroups)) {
    // The boxes write different bytes, but of the same buffers, which is all that validation can see.
    if (box.first != Grid{}) device.compute_barrier(commands);
    push.first_workgroup = box.first;
    commands.pushConstants<PushConstants>(entry.layout, vk::ShaderStageFlagBits::eCompute, 0, push);
    commands.dispatch(box.size[0], box.size[1], box.size[2]);
  }
}

}  // namespace scoria::vulkan
