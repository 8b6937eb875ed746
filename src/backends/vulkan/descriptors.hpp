#pragma once

#include "backends/vulkan/buffer.hpp"

namespace scoria::vulkan {

inline void write_descriptor(const Device& device, vk::DescriptorSet set, std::uint32_t binding, const Range& range) {
  const vk::DescriptorBufferInfo info{.buffer = range.buffer, .offset = range.offset, .range = range.bytes};
  device.handle().updateDescriptorSets(vk::WriteDescriptorSet{.dstSet = set,
                                                              .dstBinding = binding,
                                                              .descriptorCount = 1,
                                                              .descriptorType = vk::DescriptorType::eStorageBuffer,
                                                              .pBufferInfo = &info},
                                       {});
}

}  // namespace scoria::vulkan
