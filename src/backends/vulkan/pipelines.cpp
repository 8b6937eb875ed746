#include "backends/vulkan/pipelines.hpp"

#include <algorithm>

#include "base/add_once.hpp"
#include "base/thread_pool.hpp"

namespace scoria::vulkan {

void Pipelines::prepare(std::span<const Launch> launches) {
  std::vector<Kernel> missing;
  for (const Launch& launch : launches) {
    const Kernel& kernel = launch.kernel;
    if (!layouts_.contains(kernel.shader)) layouts_.emplace(kernel.shader, create_layouts(*kernel.shader));
    if (!pipelines_.contains(kernel)) add_once(missing, kernel);
  }
  if (missing.empty()) return;

  // Products have the most constants and take the longest, so they start first.
  std::ranges::stable_sort(missing, std::greater{}, [](const Kernel& kernel) { return kernel.constants.size(); });
  ThreadPool pool(std::min(threads_, static_cast<int>(missing.size())));
  std::mutex mutex;
  pool.for_each(std::ssize(missing), [&](std::int64_t index) {
    const Kernel& kernel = missing[static_cast<std::size_t>(index)];
    vk::raii::Pipeline pipeline = create_pipeline(kernel);
    const std::scoped_lock lock(mutex);
    pipelines_.emplace(kernel, std::move(pipeline));
  });
  cache_.save();
}

Pipelines::Layouts Pipelines::create_layouts(const Shader& shader) const {
  std::vector<vk::DescriptorSetLayoutBinding> bindings;
  for (const auto& [binding, written] : shader.writes()) {
    bindings.push_back({.binding = binding,
                        .descriptorType = vk::DescriptorType::eStorageBuffer,
                        .descriptorCount = 1,
                        .stageFlags = vk::ShaderStageFlagBits::eCompute});
  }
  const vk::raii::Device& device = device_.handle();
  const vk::PushConstantRange push{.stageFlags = vk::ShaderStageFlagBits::eCompute, .size = sizeof(PushConstants)};
  vk::raii::DescriptorSetLayout set =
      device.createDescriptorSetLayout({.bindingCount = count_of(bindings), .pBindings = bindings.data()});
  vk::raii::PipelineLayout pipeline = device.createPipelineLayout(
      {.setLayoutCount = 1, .pSetLayouts = &*set, .pushConstantRangeCount = 1, .pPushConstantRanges = &push});
  return {.set = std::move(set), .pipeline = std::move(pipeline)};
}

vk::raii::Pipeline Pipelines::create_pipeline(const Kernel& kernel) const {
  constexpr std::uint32_t kWordBytes = sizeof(std::uint32_t);
  std::vector<vk::SpecializationMapEntry> entries;
  std::vector<std::uint32_t> words;
  for (const auto& [id, bits] : kernel.constants) {
    entries.push_back({.constantID = id, .offset = count_of(words) * kWordBytes, .size = kWordBytes});
    words.push_back(bits);
  }
  const vk::SpecializationInfo constants{.mapEntryCount = count_of(entries),
                                         .pMapEntries = entries.data(),
                                         .dataSize = words.size() * kWordBytes,
                                         .pData = words.data()};
  const std::vector<std::uint32_t> code = kernel.shader->words(kernel.unrolled);
  const vk::raii::ShaderModule module =
      device_.handle().createShaderModule({.codeSize = code.size() * kWordBytes, .pCode = code.data()});
  vk::PipelineShaderStageCreateInfo stage{
      .stage = vk::ShaderStageFlagBits::eCompute, .module = module, .pName = "main", .pSpecializationInfo = &constants};
  const vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo size{.requiredSubgroupSize = kernel.subgroup_size};
  if (kernel.subgroup_size != 0) {
    stage.pNext = &size;
    stage.flags = vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups;
  }
  return device_.handle().createComputePipeline(cache_.handle(),
                                                {.stage = stage, .layout = layouts_of(kernel).pipeline});
}

}  // namespace scoria::vulkan
