#include "backends/vulkan/capabilities.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kIntel = 0x8086;
constexpr std::uint32_t kLeastThreads = 256;  // attention and the sampler are written for this many
constexpr std::uint32_t kLeastSharedBytes = 32 * 1024;

template <typename Features>
Features features_of(const vk::raii::PhysicalDevice& device) {
  return device.getFeatures2<vk::PhysicalDeviceFeatures2, Features>().template get<Features>();
}

template <typename Properties>
Properties properties_of(const vk::raii::PhysicalDevice& device) {
  return device.getProperties2<vk::PhysicalDeviceProperties2, Properties>().template get<Properties>();
}

DeviceInfo::Kind kind_of(vk::PhysicalDeviceType type) {
  switch (type) {
    case vk::PhysicalDeviceType::eDiscreteGpu: return DeviceInfo::Kind::discrete;
    case vk::PhysicalDeviceType::eIntegratedGpu: return DeviceInfo::Kind::integrated;
    case vk::PhysicalDeviceType::eCpu: return DeviceInfo::Kind::software;
    default: return DeviceInfo::Kind::other;
  }
}

std::uint64_t largest_local_heap(const vk::raii::PhysicalDevice& device) {
  const vk::PhysicalDeviceMemoryProperties memory = device.getMemoryProperties();
  std::uint64_t largest = 0;
  for (std::uint32_t i = 0; i < memory.memoryHeapCount; ++i) {
    const vk::MemoryHeap& heap = memory.memoryHeaps[i];
    if (heap.flags & vk::MemoryHeapFlagBits::eDeviceLocal) largest = std::max(largest, heap.size);
  }
  return largest;
}

std::optional<std::uint32_t> count_cores(const vk::raii::PhysicalDevice& device, const Capabilities& caps) {
  if (caps.extensions.contains(vk::NVShaderSmBuiltinsExtensionName)) {
    return properties_of<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(device).shaderSMCount;
  }
  if (caps.extensions.contains(vk::AMDShaderCoreProperties2ExtensionName)) {
    return properties_of<vk::PhysicalDeviceShaderCoreProperties2AMD>(device).activeComputeUnitCount;
  }
  return std::nullopt;
}

bool is_in_core_or(const char* extension, const Capabilities& caps) {
  return caps.api_version >= vk::ApiVersion13 || caps.extensions.contains(extension);
}

bool has_dot(const vk::raii::PhysicalDevice& device, const Capabilities& caps) {
  return is_in_core_or(vk::KHRShaderIntegerDotProductExtensionName, caps) &&
         features_of<vk::PhysicalDeviceShaderIntegerDotProductFeatures>(device).shaderIntegerDotProduct != 0;
}

bool multiplies_f16_into_f32(const vk::CooperativeMatrixPropertiesKHR& matrix) {
  using enum vk::ComponentTypeKHR;
  return matrix.AType == eFloat16 && matrix.BType == eFloat16 && matrix.CType == eFloat32 &&
         matrix.ResultType == eFloat32 && !matrix.saturatingAccumulation;
}

// The largest shape that the kernels are written for, or none.
MatrixShape find_subgroup_matrix(const vk::raii::PhysicalDevice& device, const Capabilities& caps) {
  if (!caps.extensions.contains(vk::KHRCooperativeMatrixExtensionName) ||
      !is_in_core_or(vk::EXTSubgroupSizeControlExtensionName, caps)) {
    return {};
  }
  const auto core = features_of<vk::PhysicalDeviceVulkan12Features>(device);
  const auto control = features_of<vk::PhysicalDeviceSubgroupSizeControlFeatures>(device);
  const auto sizes = properties_of<vk::PhysicalDeviceSubgroupSizeControlProperties>(device);
  if (!features_of<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>(device).cooperativeMatrix || !core.shaderFloat16 ||
      !core.vulkanMemoryModel || !core.vulkanMemoryModelDeviceScope || !control.subgroupSizeControl ||
      !control.computeFullSubgroups || !(sizes.requiredSubgroupSizeStages & vk::ShaderStageFlagBits::eCompute)) {
    return {};
  }

  // The narrowest subgroup is the native one wherever there is a choice: 32 on RDNA, 16 on Xe2.
  const std::uint32_t threads = sizes.minSubgroupSize;
  // lavapipe also offers its matrices with LP_NATIVE_VECTOR_WIDTH=512, and its compiler then crashes on them.
  const vk::DriverId driver = properties_of<vk::PhysicalDeviceVulkan12Properties>(device).driverID;
  if (driver == vk::DriverId::eMesaLlvmpipe && threads != 8) return {};
  const auto is_usable = [](std::uint32_t side) { return side == 8 || side == 16; };
  MatrixShape best;
  for (const vk::CooperativeMatrixPropertiesKHR& matrix : device.getCooperativeMatrixPropertiesKHR()) {
    if (matrix.scope == vk::ScopeKHR::eSubgroup && multiplies_f16_into_f32(matrix) && is_usable(matrix.MSize) &&
        is_usable(matrix.NSize) && is_usable(matrix.KSize) && matrix.MSize <= threads && threads <= 64 &&
        matrix.MSize * matrix.NSize * matrix.KSize > best.m * best.n * best.k) {
      best = {.m = matrix.MSize, .n = matrix.NSize, .k = matrix.KSize, .threads = threads};
    }
  }
  return best;
}

bool has_coopmat2(const vk::raii::PhysicalDevice& device, const Capabilities& caps) {
  if (!caps.extensions.contains(vk::NVCooperativeMatrix2ExtensionName) || caps.api_version < vk::ApiVersion13)
    return false;
  const auto has = features_of<vk::PhysicalDeviceCooperativeMatrix2FeaturesNV>(device);
  return has.cooperativeMatrixReductions && has.cooperativeMatrixConversions &&
         has.cooperativeMatrixPerElementOperations && caps.subgroup_matrix.n == caps.subgroup_matrix.k;
}

bool has_native_matrices(const vk::raii::PhysicalDevice& device) {
  const auto is_16x8x16 = [](const vk::CooperativeMatrixPropertiesKHR& matrix) {
    return matrix.scope == vk::ScopeKHR::eSubgroup && multiplies_f16_into_f32(matrix) &&
           matrix.MSize == kNativeMatrix.m && matrix.NSize == kNativeMatrix.n && matrix.KSize == kNativeMatrix.k;
  };
  return properties_of<vk::PhysicalDeviceVulkan12Properties>(device).driverID == vk::DriverId::eNvidiaProprietary &&
         std::ranges::any_of(device.getCooperativeMatrixPropertiesKHR(), is_16x8x16);
}

// Drivers also offer features that they emulate, which are slower than doing without.
Tier fastest_tier(const vk::raii::PhysicalDevice& device, const Capabilities& caps, vk::DriverId driver) {
  const Tier highest = caps.info.tiers.back();
  if (highest == Tier::fp32 || caps.info.kind == DeviceInfo::Kind::software) return Tier::fp32;
  const auto dot = properties_of<vk::PhysicalDeviceShaderIntegerDotProductProperties>(device);
  const bool amd_driver = driver == vk::DriverId::eAmdProprietary || driver == vk::DriverId::eAmdOpenSource;
  const bool before_rdna3 = amd_driver && !dot.integerDotProduct4x8BitPackedMixedSignednessAccelerated;
  const bool before_xe2 = device.getProperties().vendorID == kIntel && caps.subgroup_matrix.threads < 16;
  if (highest >= Tier::coopmat && !before_rdna3 && !before_xe2) return highest;
  return dot.integerDotProduct4x8BitPackedSignedAccelerated ? Tier::dot : Tier::fp32;
}

void find_tiers(const vk::raii::PhysicalDevice& device, Capabilities& caps) {
  std::vector<Tier>& tiers = caps.info.tiers;
  tiers.push_back(Tier::fp32);
  if (!has_dot(device, caps)) return;
  tiers.push_back(Tier::dot);
  caps.subgroup_matrix = find_subgroup_matrix(device, caps);
  if (caps.subgroup_matrix.m == 0) return;
  tiers.push_back(Tier::coopmat);
  if (!has_coopmat2(device, caps)) return;
  tiers.push_back(Tier::coopmat2);
  caps.has_native_matrices = has_native_matrices(device);
}

}  // namespace

Capabilities probe(const vk::raii::PhysicalDevice& device, int index, std::uint32_t instance_version) {
  const vk::PhysicalDeviceProperties properties = device.getProperties();
  const vk::PhysicalDeviceLimits& limits = properties.limits;
  Capabilities caps{
      .info = DeviceInfo{.index = index,
                         .name = properties.deviceName,
                         .kind = kind_of(properties.deviceType),
                         .memory = largest_local_heap(device)},
      .api_version = std::min(properties.apiVersion, instance_version),
      .pipeline_cache_id =
          fmt::format("{:04x}-{:02x}", properties.deviceID, fmt::join(properties.pipelineCacheUUID, "")),
      .max_threads = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
      .max_workgroups = std::ranges::min(limits.maxComputeWorkGroupCount),
      .shared_bytes = limits.maxComputeSharedMemorySize,
      .binding_alignment = std::max<std::uint64_t>(limits.minStorageBufferOffsetAlignment, 256),
      .timestamp_seconds = limits.timestampPeriod * 1e-9,
  };
  if (caps.api_version < vk::ApiVersion12) return caps;

  for (const auto& extension : device.enumerateDeviceExtensionProperties()) {
    caps.extensions.emplace(extension.extensionName.data());
  }
  const auto v11 = properties_of<vk::PhysicalDeviceVulkan11Properties>(device);
  const auto v12 = properties_of<vk::PhysicalDeviceVulkan12Properties>(device);
  caps.info.driver = fmt::format("{} {}", v12.driverName.data(), v12.driverInfo.data());
  caps.info.preferred_driver =
      v12.driverID == vk::DriverId::eMesaRadv || v12.driverID == vk::DriverId::eNvidiaProprietary;
  std::ranges::copy(v11.deviceUUID, caps.info.uuid.begin());
  const std::optional<std::uint32_t> cores = count_cores(device, caps);
  caps.reports_cores = cores.has_value();
  caps.cores = cores.value_or(caps.info.kind == DeviceInfo::Kind::discrete ? 32 : 8);
  caps.max_allocation_bytes = v11.maxMemoryAllocationSize;
  if (is_in_core_or(vk::KHRMaintenance4ExtensionName, caps)) {
    const vk::DeviceSize buffer_bytes = properties_of<vk::PhysicalDeviceMaintenance4Properties>(device).maxBufferSize;
    caps.max_allocation_bytes = std::min(caps.max_allocation_bytes, buffer_bytes);
  }
  // Kernels index with 32 bits, and some drivers treat offsets as signed.
  caps.max_binding_bytes =
      std::min<std::uint64_t>({limits.maxStorageBufferRange, caps.max_allocation_bytes, std::uint64_t{1} << 31});
  if (caps.max_threads < kLeastThreads || caps.shared_bytes < kLeastSharedBytes) return caps;
  if (limits.maxPerStageDescriptorStorageBuffers < kKernelBuffers) return caps;

  find_tiers(device, caps);
  caps.info.best_tier = fastest_tier(device, caps, v12.driverID);
  return caps;
}

}  // namespace scoria::vulkan
