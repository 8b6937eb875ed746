// The paths that Vulkan's loader and drivers need.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <sstream>

#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/system.hpp"
#include "trust/linux/driver_survey.hpp"
#include "trust/linux/sandbox_folders.hpp"
#include "trust/sandbox_paths.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;

Paths listed_in(const char* variable) {
  Paths paths;
  std::istringstream list(environment_variable(variable).value_or(""));
  for (std::string path; std::getline(list, path, ':');) paths.emplace_back(path);
  return paths;
}

// A folder that holds a library also holds those that the driver opens only later.
void allow_libraries(SandboxPolicy& policy, const Paths& loaded, Paths& data_folders) {
  append(policy.readable, {"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64",
                           "/usr/local/nvidia", "/nix/store", "/gnu/store", "/etc/ld.so.cache", "/proc/self/exe"});
  append(policy.readable, loaded);
  std::set<fs::path> folders;
  for (const fs::path& library : loaded) {
    std::error_code ignored;
    folders.insert({library.parent_path(), fs::canonical(library, ignored).parent_path()});
  }
  for (const fs::path& folder : listed_in("LD_LIBRARY_PATH")) folders.insert(folder);
  for (const fs::path& folder : folders) {
    if (!folder.is_absolute() || holds_home(folder)) continue;
    policy.readable.push_back(folder);
    // The second pair is for PREFIX/lib/x86_64-linux-gnu.
    append(data_folders, {folder / "../share", folder / "../etc", folder / "../../share", folder / "../../etc"});
  }
}

// The manifests of drivers and layers, and the drivers' own settings. NVIDIA's driver also goes through EGL's loader.
void allow_driver_settings(SandboxPolicy& policy, Paths data_folders) {
  append(data_folders, {"/etc", "/etc/xdg", "/usr/share", "/usr/local/etc", "/usr/local/share",
                        "/run/opengl-driver/share", home() / ".config", home() / ".local/share"});
  for (const char* variable : {"XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "XDG_DATA_DIRS"}) {
    append(data_folders, listed_in(variable));
  }
  for (const fs::path& folder : data_folders) {
    for (const char* name : {"vulkan", "glvnd", "egl", "nvidia", "amd", "libdrm", "drirc", "drirc.d"}) {
      allow_with_links(policy, folder / name);
    }
  }
  for (const char* variable : {"VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LAYER_PATH",
                               "VK_ADD_LAYER_PATH", "VK_IMPLICIT_LAYER_PATH", "VK_ADD_IMPLICIT_LAYER_PATH",
                               "__EGL_VENDOR_LIBRARY_FILENAMES", "__EGL_VENDOR_LIBRARY_DIRS", "AMD_CONFIG_DIR"}) {
    for (const fs::path& path : listed_in(variable)) allow_with_links(policy, path);
  }
  append(policy.readable, {home() / ".drirc", home() / ".nv"});
}

void allow_devices(SandboxPolicy& policy) {
  append(policy.readable, {"/sys", "/run/udev/data", "/proc/driver", "/proc/bus/pci", "/proc/sys", "/proc/devices",
                           "/proc/modules", "/proc/filesystems", "/proc/version"});
  policy.listable.emplace_back("/dev");
  policy.writable.emplace_back("/proc/self/task");  // NVIDIA's driver names its threads there
  // WSL has dxg, and Jetson boards have nvgpu, nvhost and nvmap.
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"dri", "nvidia", "kfd", "dxg", "udmabuf", "dma_heap", "nvgpu", "nvhost", "nvmap", "mali", "kgsl"});
  for (const fs::path& device : entries_of("/dev")) {
    const auto begins = [name = device.filename().string()](std::string_view start) { return name.starts_with(start); };
    if (std::ranges::none_of(kPrefixes, begins)) continue;
    Paths nodes = entries_of(device);
    if (std::error_code ignored; !fs::is_directory(device, ignored)) nodes.push_back(device);
    std::erase_if(nodes, [](const fs::path& node) { return node.filename() == "by-path"; });  // links to the others
    append(policy.writable, nodes);
  }
}

// Other programs run what the usual shader caches hold, so the server gets its own. Some builds of Mesa also make
// temporary files, and crash if they cannot.
void redirect_files_of_drivers() {
  const fs::path folder = cache_folder() / "drivers";
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  for (const char* variable : {"MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "AMD_VK_PIPELINE_CACHE_PATH",
                               "XDG_RUNTIME_DIR", "TMPDIR"}) {
    setenv(variable, folder.c_str(), 1);
  }
}

}  // namespace

std::vector<std::string> allow_drivers(SandboxPolicy& policy,
                                       const std::function<std::vector<std::string>()>& list_devices) {
  redirect_files_of_drivers();
  const DriverSurvey survey = survey_drivers(list_devices);
  if (survey.libraries.empty()) {
    log_warning(
        "The Vulkan drivers failed a trial start, so the sandbox may hide a GPU. Check that {} can be written, or use "
        "--no-sandbox.",
        quoted_path(cache_folder()));
  }
  Paths data_folders;
  allow_libraries(policy, survey.libraries, data_folders);
  allow_driver_settings(policy, data_folders);
  allow_devices(policy);
  return survey.devices;
}

}  // namespace scoria::trust
