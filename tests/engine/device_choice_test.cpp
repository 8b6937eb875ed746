#include "engine/device_choice.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <scoria/error.hpp>

#include "base/log.hpp"

namespace scoria {
namespace {

using Kind = DeviceInfo::Kind;
using Wanted = EngineOptions::Backend;

DeviceInfo device(const std::string& name, Kind kind, std::uint64_t gibibytes, std::uint8_t uuid,
                  bool preferred = false) {
  return {.name = name,
          .driver = name,
          .kind = kind,
          .uuid = {uuid},
          .preferred_driver = preferred,
          .memory = gibibytes << 30,
          .tiers = {Tier::fp32, Tier::dot}};
}

vulkan::DeviceList listed(std::vector<DeviceInfo> devices) {
  for (int index = 0; DeviceInfo& each : devices) each.index = index++;
  return {.devices = std::move(devices)};
}

std::string chosen(const vulkan::DeviceList& found, const EngineOptions& options = {}) {
  try {
    const DeviceChoice choice = choose_device(found, options);
    return (choice.gpu ? choice.gpu->name : "cpu") + ": " + choice.reason;
  } catch (const Error& error) {
    return error.what();
  }
}

const DeviceInfo kSoftware = device("software", Kind::software, 64, 1);
const DeviceInfo kIntegrated = device("integrated", Kind::integrated, 32, 2);
const DeviceInfo kDiscrete = device("discrete", Kind::discrete, 8, 3, true);
const DeviceInfo kSecondDriver = device("second driver", Kind::discrete, 9, 3);

void expect_in_every_order(std::vector<DeviceInfo> devices, const std::string& expected) {
  std::ranges::sort(devices, {}, &DeviceInfo::name);
  do {
    EXPECT_EQ(chosen(listed(devices)), expected);
  } while (std::ranges::next_permutation(devices, {}, &DeviceInfo::name).found);
}

TEST(DeviceChoice, RanksByKindWhateverTheMemoryAndTheOrder) {
  expect_in_every_order({kSoftware, kIntegrated, kDiscrete, kSecondDriver}, "discrete: the only discrete GPU");
  expect_in_every_order({kSoftware, kIntegrated}, "integrated: the only integrated GPU");
  expect_in_every_order({kIntegrated, kDiscrete, kSecondDriver, device("large", Kind::discrete, 24, 4)},
                        "large: the discrete GPU with the most memory");
}

TEST(DeviceChoice, DoesNotMergeDevicesThatHaveNoUuid) {
  expect_in_every_order({device("a", Kind::discrete, 8, 0), device("b", Kind::integrated, 8, 0, true)},
                        "a: the only discrete GPU");
}

TEST(DeviceChoice, TakesSoftwareOnlyOnRequest) {
  EXPECT_EQ(chosen(listed({kSoftware})), "cpu: Vulkan offers only a software driver, which --backend vulkan takes");
  EXPECT_EQ(chosen(listed({kSoftware}), {.backend = Wanted::vulkan}), "software: the only software driver");
  EXPECT_EQ(chosen(listed({kSoftware, kIntegrated}), {.backend = Wanted::vulkan}),
            "integrated: the only integrated GPU");
  EXPECT_EQ(chosen(listed({kDiscrete, kSoftware}), {.device = 1}), "software: as requested");
}

TEST(DeviceChoice, SaysWhyThereIsNoGpu) {
  const vulkan::DeviceList none{.problem = "no driver"};
  EXPECT_EQ(chosen(none), "cpu: no driver");
  EXPECT_EQ(chosen(none, {.backend = Wanted::vulkan}), "Vulkan cannot be used: no driver. Use --backend cpu.");
  EXPECT_EQ(chosen(none, {.tier = "dot"}), "Vulkan cannot be used: no driver. Use --backend cpu.");
}

TEST(DeviceChoice, PassesOverADeviceThatIsTooOld) {
  DeviceInfo old = kDiscrete;
  old.tiers.clear();
  EXPECT_EQ(chosen(listed({old})), "cpu: no device has Vulkan 1.2 and the limits that the kernels need");
  EXPECT_EQ(chosen(listed({old, kSecondDriver})), "second driver: the only discrete GPU");
  EXPECT_THROW(choose_device(listed({old, kIntegrated}), {.device = 0}), Error);
}

TEST(DeviceChoice, NeverSubstitutesForWhatWasAsked) {
  const vulkan::DeviceList found = listed({kDiscrete});
  EXPECT_EQ(chosen(found, {.backend = Wanted::cpu}), "cpu: as requested");
  EXPECT_EQ(choose_device(found, {.tier = "dot"}).tier, Tier::dot);
  EXPECT_EQ(chosen(found, {.tier = "coopmat"}), R"("discrete" has no "coopmat" tier. Use one of these: fp32, dot.)");
  EXPECT_EQ(chosen(found, {.device = 1}), "There is no device 1. `scoria devices` lists them.");
  EXPECT_THROW(choose_device(found, {.backend = Wanted::cpu, .device = 0}), Error);
}

// All that is said when every set of kernels fails its self-check.
std::vector<std::string> descent(const EngineOptions& options) {
  DeviceInfo gpu = kDiscrete;
  gpu.best_tier = Tier::dot;
  std::vector<std::string> said;
  set_log_sink([&](LogLevel /*level*/, std::string_view line) { said.emplace_back(line); });
  try {
    DeviceChoice choice = choose_device(listed({gpu}), options);
    while (choice.gpu) choice = step_down(choice, options, "1 instead of 2");
    said.push_back("cpu: " + choice.reason);
  } catch (const Error& error) {
    said.push_back(std::string("error: ") + error.what());
  }
  set_log_sink({});
  return said;
}

TEST(DeviceChoice, StepsDownFromKernelsThatFailAsFarAsTheRequestAllows) {
  using Lines = std::vector<std::string>;
  const std::string dot = "The dot tier fails its self-check on discrete (1 instead of 2). ";
  const std::string fp32 = "The fp32 tier fails its self-check on discrete (1 instead of 2). ";
  const std::string to_fp32 = dot + "The slower fp32 tier takes its place; a newer driver may help.";
  const std::string to_cpu = fp32 + "The CPU takes its place; a newer driver may help.";
  const std::string on_cpu = "cpu: the GPU fails its self-check";
  const std::string no_gpu = "error: " + fp32 + "Update the driver, or use --backend cpu.";
  EXPECT_EQ(descent({}), (Lines{to_fp32, to_cpu, on_cpu}));
  EXPECT_EQ(descent({.precision = EngineOptions::Precision::exact}), (Lines{to_cpu, on_cpu}));
  EXPECT_EQ(descent({.backend = Wanted::vulkan}), (Lines{to_fp32, no_gpu}));
  EXPECT_EQ(descent({.device = 0}), (Lines{to_fp32, no_gpu}));
  EXPECT_EQ(descent({.tier = "dot"}), Lines{"error: " + dot + "Update the driver, or use a lower --tier."});
}

}  // namespace
}  // namespace scoria
