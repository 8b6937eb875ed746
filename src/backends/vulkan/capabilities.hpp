// What a device can do, as plain data.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "backends/vulkan/api.hpp"
#include "graph/device_info.hpp"

namespace scoria::vulkan {

// [m, k] x [k, n], with f16 operands and f32 sums.
struct MatrixShape {
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
  std::uint32_t threads = 0;  // that hold one matrix together
};

// NVIDIA's native shape, whose layout in registers is known: see matvec_coopmat.comp.
inline constexpr MatrixShape kNativeMatrix{.m = 16, .n = 8, .k = 16, .threads = 32};

// The most storage buffers that a kernel binds. Vulkan itself promises only 4.
inline constexpr std::uint32_t kKernelBuffers = 16;

struct Capabilities {
  DeviceInfo info;
  std::uint32_t api_version = 0;
  std::set<std::string, std::less<>> extensions;
  std::string pipeline_cache_id;  // changes with the driver

  std::uint32_t cores = 0;  // SMs or compute units; a guess where the driver does not say
  bool reports_cores = false;
  std::uint32_t max_threads = 0;
  std::uint32_t max_workgroups = 0;  // per axis
  std::uint32_t shared_bytes = 0;
  std::uint64_t max_binding_bytes = 0;
  std::uint64_t max_allocation_bytes = 0;  // also of a buffer; no less than max_binding_bytes
  std::uint64_t binding_alignment = 0;
  double timestamp_seconds = 0;

  MatrixShape subgroup_matrix;       // from the coopmat tier up
  bool has_native_matrices = false;  // only with the coopmat2 tier, so that the one below relies on no layout
};

// `instance_version` caps what may be asked of the device.
Capabilities probe(const vk::raii::PhysicalDevice& device, int index, std::uint32_t instance_version);

}  // namespace scoria::vulkan
