#include "engine/device_choice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace scoria {
namespace {

using Kind = DeviceInfo::Kind;

bool same_gpu(const DeviceInfo& a, const DeviceInfo& b) {
  return a.uuid == b.uuid && a.uuid != decltype(a.uuid){};
}

// Memory only parts devices of one kind: an integrated GPU reports much of the system's as its own. The place in the
// loader's list comes last, since it changes with every driver installed.
bool ranks_before(const DeviceInfo& a, const DeviceInfo& b) {
  return std::tie(a.kind, b.memory, a.uuid, a.driver, a.index) < std::tie(b.kind, a.memory, b.uuid, b.driver, b.index);
}

// Those that can run the kernels, best first, and each GPU under one driver only.
std::vector<DeviceInfo> ranked(const std::vector<DeviceInfo>& devices) {
  std::vector<DeviceInfo> usable;
  for (const DeviceInfo& device : devices) {
    if (device.tiers.empty()) continue;
    const auto twin = std::ranges::find_if(usable, [&](const DeviceInfo& other) { return same_gpu(device, other); });
    if (twin == usable.end()) {
      usable.push_back(device);
    } else if (device.preferred_driver == twin->preferred_driver ? ranks_before(device, *twin)
                                                                 : device.preferred_driver) {
      *twin = device;
    }
  }
  std::ranges::sort(usable, ranks_before);
  return usable;
}

std::string why_none(const vulkan::DeviceList& found) {
  if (!found.devices.empty()) return "no device has Vulkan 1.2 and the limits that the kernels need";
  std::string problem = found.problem.empty() ? "no Vulkan device was found" : found.problem;
  if (problem.ends_with('.')) problem.pop_back();
  return problem;
}

DeviceChoice best_of(const std::vector<DeviceInfo>& usable) {
  const DeviceInfo& best = usable.front();
  const auto rivals = std::ranges::count(usable, best.kind, &DeviceInfo::kind);
  return {.gpu = best,
          .reason = rivals == 1 ? fmt::format("the only {}", name_of(best.kind))
                                : fmt::format("the {} with the most memory", name_of(best.kind))};
}

DeviceChoice choose_automatically(const vulkan::DeviceList& found) {
  const std::vector<DeviceInfo> usable = ranked(found.devices);
  if (usable.empty()) return {.reason = why_none(found)};
  if (usable.front().kind > Kind::integrated) {
    return {.reason =
                fmt::format("Vulkan offers only a {}, which --backend vulkan takes", name_of(usable.front().kind))};
  }
  return best_of(usable);
}

DeviceChoice choose_vulkan(const vulkan::DeviceList& found, std::optional<int> index) {
  const std::vector<DeviceInfo> usable = ranked(found.devices);
  if (usable.empty()) fail(ErrorKind::not_found, "Vulkan cannot be used: {}. Use --backend cpu.", why_none(found));
  if (!index) return best_of(usable);
  const auto device = std::ranges::find(found.devices, *index, &DeviceInfo::index);
  if (device == found.devices.end()) {
    fail(ErrorKind::not_found, "There is no device {}. `scoria devices` lists them.", *index);
  }
  if (device->tiers.empty()) {
    fail(ErrorKind::unsupported,
         "{} lacks Vulkan 1.2 or a limit that the kernels need. Update its driver, or choose another --device.",
         in_quotes(device->name));
  }
  return {.gpu = *device, .reason = "as requested"};
}

Tier find_tier(const DeviceInfo& device, std::string_view name) {
  const auto tier = std::ranges::find_if(device.tiers, [&](Tier candidate) { return name_of(candidate) == name; });
  if (tier == device.tiers.end()) {
    fail(ErrorKind::unsupported, "{} has no {} tier. Use one of these: {}.", in_quotes(device.name), in_quotes(name),
         fmt::join(tier_names(device), ", "));
  }
  return *tier;
}

}  // namespace

DeviceChoice choose_device(const vulkan::DeviceList& found, const EngineOptions& options) {
  const bool names_a_gpu = options.device || options.tier;
  if (options.backend == EngineOptions::Backend::cpu) {
    if (names_a_gpu) {
      fail(ErrorKind::invalid_argument, "--device and --tier are for GPUs. Drop them, or --backend cpu.");
    }
    return {.reason = "as requested"};
  }
  if (options.backend == EngineOptions::Backend::automatic && !names_a_gpu) return choose_automatically(found);
  DeviceChoice choice = choose_vulkan(found, options.device);
  if (choice.gpu && options.tier) choice.tier = find_tier(*choice.gpu, *options.tier);
  return choice;
}

Tier tier_in_use(const DeviceChoice& choice, const EngineOptions& options) {
  if (options.precision == EngineOptions::Precision::exact) return Tier::fp32;
  return choice.tier.value_or(choice.gpu->best_tier);
}

DeviceChoice step_down(const DeviceChoice& failed, const EngineOptions& options, std::string_view fault) {
  const DeviceInfo& gpu = *failed.gpu;
  const Tier tier = tier_in_use(failed, options);
  if (fault.ends_with('.')) fault.remove_suffix(1);
  const std::string finding =
      fmt::format("The {} tier fails its self-check on {} ({}).", name_of(tier), gpu.name, fault);
  if (tier != Tier::fp32) {
    if (options.tier) fail(ErrorKind::device, "{} Update the driver, or use a lower --tier.", finding);
    DeviceChoice lower = failed;
    lower.tier = *std::prev(std::ranges::find(gpu.tiers, tier));
    log_warning("{} The slower {} tier takes its place; a newer driver may help.", finding, name_of(*lower.tier));
    return lower;
  }
  if (options.backend != EngineOptions::Backend::automatic || options.device || options.tier) {
    fail(ErrorKind::device, "{} Update the driver, or use --backend cpu.", finding);
  }
  log_warning("{} The CPU takes its place; a newer driver may help.", finding);
  return {.reason = "the GPU fails its self-check"};
}

std::string_view name_of(DeviceInfo::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames{"discrete GPU", "integrated GPU", "virtual device",
                                                   "software driver"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<std::string_view> tier_names(const DeviceInfo& device) {
  std::vector<std::string_view> names(device.tiers.size());
  std::ranges::transform(device.tiers, names.begin(), [](Tier tier) { return name_of(tier); });
  return names;
}

}  // namespace scoria
