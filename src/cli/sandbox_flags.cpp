#include "cli/sandbox_flags.hpp"

#include <algorithm>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "cli/signals.hpp"
#include "cli/size_argument.hpp"
#include "engine/devices.hpp"
#include "hub/settings.hpp"
#include "hub/store.hpp"
#include "trust/sandbox_paths.hpp"

namespace scoria::cli {
namespace {

namespace fs = std::filesystem;

std::optional<std::uint64_t> cap_in_bytes(const std::optional<std::string>& memory_cap) {
  return memory_cap ? std::optional(parse_size("--memory-cap", *memory_cap)) : std::nullopt;
}

// Models that it gains later lie below its folder. Those that it has may be links to another disk.
void allow_store(trust::SandboxPolicy& policy) {
  const fs::path store = hub::settings_from_environment().cache;
  std::error_code ignored;
  fs::create_directories(store, ignored);
  policy.readable.push_back(store);
  for (const fs::directory_entry& entry : fs::directory_iterator(store, ignored)) {
    if (entry.path().filename().string().starts_with("models--")) policy.readable.push_back(entry.path());
  }
  for (const hub::StoredModel& model : hub::stored_models()) trust::allow_model(policy, model.path);
}

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const DeviceInfo& device : find_gpus().devices) names.push_back(device.name);
  return names;
}

void warn_of_hidden_devices(std::vector<std::string> outside) {
  if (outside.empty()) return;
  for (const std::string& name : device_names()) {
    if (const auto same = std::ranges::find(outside, name); same != outside.end()) outside.erase(same);
  }
  for (const std::string& name : outside) {
    log_warning("The sandbox hides the device {}, so no model runs on it. {}", in_quotes(name), kSandboxRemedy);
  }
}

}  // namespace

Parameters SandboxFlags::parameters() {
  return {
      {"--no-sandbox", &no_sandbox, "Leave the server free to run programs, connect, and use any file"},
      {"--allow-read", &readable, "Let the sandbox read this file or folder too; may be repeated"},
      {"--allow-write", &writable, "Let it write this file, folder or device too; may be repeated"},
      {"--memory-cap", &memory_cap, "The most that it may allocate, such as 8GB, besides mapped models and GPU memory"},
  };
}

void SandboxFlags::check() const {
  if (no_sandbox && (memory_cap || !readable.empty() || !writable.empty())) {
    fail(ErrorKind::invalid_argument,
         "--memory-cap, --allow-read and --allow-write are for the sandbox. Drop them, or --no-sandbox.");
  }
  for (const auto* paths : {&readable, &writable}) {
    for (const std::string& path : *paths) {
      if (std::error_code ignored; fs::exists(path, ignored)) continue;
      fail(ErrorKind::invalid_argument, "The sandbox can allow only what exists, and {} does not. Check the path.",
           quoted_path(path));
    }
  }
  cap_in_bytes(memory_cap);
}

void SandboxFlags::enter(const ModelNeeds& needs) const {
  if (no_sandbox) return log_info("The sandbox is off.");
  trust::SandboxPolicy policy = trust::basic_policy();
  policy.readable.insert(policy.readable.end(), readable.begin(), readable.end());
  policy.readable.insert(policy.readable.end(), needs.recipes.begin(), needs.recipes.end());
  policy.writable.insert(policy.writable.end(), writable.begin(), writable.end());
  policy.memory_cap = cap_in_bytes(memory_cap);
  for (const fs::path& model : needs.models) trust::allow_model(policy, model);
  if (needs.store) allow_store(policy);
  const auto devices = needs.gpu ? trust::allow_drivers(policy, device_names) : std::vector<std::string>();

  const trust::SandboxState state = trust::enter_sandbox(policy);
  log_info("The sandbox is {}{}.", state.summary(),
           state.memory_cap ? ", with a memory cap of " + human_size(*state.memory_cap) : "");
  if (!devices.empty()) {  // not every driver survives a denial
    explain_crashes("error: The server has crashed, perhaps in a driver that the sandbox hinders. ", kSandboxRemedy);
  }
  warn_of_hidden_devices(devices);
}

}  // namespace scoria::cli
