#include "engine/devices.hpp"

#include <fmt/ranges.h>

#include "backends/cpu/cpu_backend.hpp"
#include "base/display.hpp"
#include "base/processors.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "engine/device_choice.hpp"

namespace scoria::cli {
namespace {

Json as_json(const vulkan::DeviceList& found, const DeviceChoice& choice) {
  Json devices = Json::array();
  for (const DeviceInfo& device : found.devices) {
    devices.push_back({{"index", device.index},
                       {"name", device.name},
                       {"kind", name_of(device.kind)},
                       {"driver", device.driver},
                       {"memory", device.memory},
                       {"tiers", tier_names(device)},
                       {"default_tier", device.tiers.empty() ? Json() : Json(name_of(device.best_tier))}});
  }
  return {
      {"vulkan", devices},
      {"cpu",
       {{"threads", available_cores()}, {"kernels", cpu::kernel_names()}, {"default_kernels", cpu::default_kernels()}}},
      {"default",
       {{"backend", choice.gpu ? "vulkan" : "cpu"},
        {"device", choice.gpu ? Json(choice.gpu->index) : Json()},
        {"reason", choice.reason}}}};
}

std::string as_text(const vulkan::DeviceList& found, const DeviceChoice& choice) {
  std::string text;
  for (const DeviceInfo& device : found.devices) {
    const std::string tiers =
        device.tiers.empty()
            ? "unusable: it lacks Vulkan 1.2 or a limit that the kernels need"
            : fmt::format("tiers: {} (default {})", fmt::join(tier_names(device), ", "), name_of(device.best_tier));
    text += fmt::format("{:<4} {}\n     {}, {}, {}\n     {}\n", device.index, device.name, name_of(device.kind),
                        human_size(device.memory), device.driver, tiers);
  }
  return text + fmt::format("cpu  {} threads\n     kernels: {} (default {})\n\nDefault: {} ({})\n", available_cores(),
                            fmt::join(cpu::kernel_names(), ", "), cpu::default_kernels(),
                            choice.gpu ? fmt::format("device {}", choice.gpu->index) : "the CPU", choice.reason);
}

class DevicesCommand final : public Command {
 public:
  Parameters parameters() override { return {{"--json", &json_, "Print JSON"}}; }

  void run() override {
    const vulkan::DeviceList found = find_gpus();
    const DeviceChoice choice = choose_device(found, {});
    if (json_) {
      print_json(as_json(found, choice));
    } else {
      print_result(as_text(found, choice));
    }
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_devices_command() {
  return std::make_unique<DevicesCommand>();
}

}  // namespace scoria::cli
