// The Vulkan back end, as other layers see it. The macro SCORIA_VULKAN says whether it was built.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/backend.hpp"
#include "graph/device_info.hpp"

namespace scoria::vulkan {

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::string problem;  // why there are none: no loader, no driver
};

DeviceList list_devices();

// Changes with the code of any kernel.
std::uint64_t kernels_fingerprint();

// For tests: makes a device look smaller than it is, or fail.
struct DeviceFaults {
  std::optional<std::uint64_t> max_binding_bytes;
  std::optional<std::uint64_t> max_allocation_bytes;
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::uint32_t> max_workgroups;  // per axis
  std::optional<int> failing_allocation;        // counted from 0
  std::optional<int> lost_at_submission;
  std::optional<double> submission_work;  // the first guess, in flops
  std::optional<double> slowdown;         // a factor on all that its clock measures
  std::optional<Tier> lowest_wrong_tier;  // from this one up, attention leaves out some heads
  std::optional<std::size_t> tile;        // every kernel takes its candidate of this index, counted round
  bool separate_memory = false;           // weights go through staging buffers, as on a discrete GPU
  bool omit_barriers = false;
};

// Takes each warning or error of the validation layer, from any thread.
using ValidationHandler = std::function<void(const std::string& message)>;

struct Options {
  int device = 0;            // DeviceInfo::index
  std::optional<Tier> tier;  // the device's best if absent; Precision::exact always runs the fp32 kernels
  CacheShape cache;
  Precision precision = Precision::fast;
  int threads = 0;               // for repacking weights and compiling kernels; 0 takes every core
  bool stores_pipelines = true;  // in the cache folder, for later runs
  bool deterministic = false;    // StepShape::decoding alone then chooses a token's kernels: see lowering.hpp
  int deterministic_batch = 1;   // as in EngineOptions
  bool constant_time = false;    // as in EngineOptions
  DeviceFaults faults;
  ValidationHandler on_validation_message;  // if set, the validation layer runs
};

std::unique_ptr<Backend> make_backend(const Options& options);

}  // namespace scoria::vulkan
