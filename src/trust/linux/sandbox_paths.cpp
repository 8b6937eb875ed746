#include "trust/sandbox_paths.hpp"

#include <fcntl.h>
#include <link.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <sstream>

#include "base/ascii.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/system.hpp"
#include "formats/folder_layout.hpp"
#include "trust/audit_log.hpp"
#include "trust/publishers.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;
using Paths = SandboxPolicy::Paths;
using Texts = std::vector<std::string>;

void append(Paths& paths, const Paths& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

Texts split(const std::string& text, char separator) {
  Texts pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

// Without the hidden ones. None if it is no folder.
Paths entries_of(const fs::path& folder) {
  Paths entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(entry->path());
  }
  return entries;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path home() {
  return environment_variable("HOME").value_or("/");
}

bool holds_home(const fs::path& path) {
  std::error_code ignored;
  const fs::path real = fs::canonical(path, ignored);
  const fs::path real_home = fs::weakly_canonical(home(), ignored);
  return !real.empty() && std::ranges::mismatch(real, real_home).in1 == real.end();
}

// With the files that links on its first two levels lead to. A guess at what is needed never opens the user's home.
void allow_with_links(SandboxPolicy& policy, const fs::path& path) {
  if (holds_home(path)) return;
  policy.readable.push_back(path);
  for (const fs::path& entry : entries_of(path)) {
    if (is_file(entry)) policy.readable.push_back(entry);
    if (const Paths below = entries_of(entry); !below.empty() && !holds_home(entry)) {
      std::ranges::copy_if(below, back_inserter(policy.readable), is_file);
    }
  }
}

// Models

// "a.gguf" for "a-00002-of-00003.gguf".
std::string without_part_number(std::string name) {
  constexpr std::string_view kShape = "-00000-of-00000";
  const auto fits = [](char sign, char shape) { return shape == '0' ? sign >= '0' && sign <= '9' : sign == shape; };
  const auto found = std::ranges::find_end(name, kShape, fits);
  name.erase(found.begin(), found.end());
  return name;
}

// The other parts of a split file, and manifests.
void allow_siblings(SandboxPolicy& policy, const fs::path& model) {
  const std::string name = without_part_number(model.filename().string());
  for (const fs::path& sibling : entries_of(model.parent_path())) {
    const std::string other = without_part_number(sibling.filename().string());
    if (is_file(sibling) && (other == name || other == gguf_manifest_name(name))) policy.readable.push_back(sibling);
  }
}

bool is_safetensors(const fs::path& file) {
  return is_file(file) && ascii_lowercase(file.extension().string()) == ".safetensors";
}

// For a checkpoint whose folder may hold much else.
void allow_loose_checkpoint(SandboxPolicy& policy, const fs::path& folder) {
  policy.listable.push_back(folder);
  Paths files{folder / kManifestFile};
  for (const std::string_view name : kTextFiles) files.push_back(folder / name);
  for (const fs::path& entry : entries_of(folder)) {
    if (is_safetensors(entry)) files.push_back(entry);
    if (entry.filename().string().ends_with("Pooling")) files.push_back(entry / kConfigFile);
  }
  std::ranges::copy_if(files, back_inserter(policy.readable), is_file);
}

// Drivers

Paths listed_in(const char* variable, const std::string& otherwise = "") {
  const Texts pieces = split(environment_variable(variable).value_or(otherwise), ':');
  return {pieces.begin(), pieces.end()};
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

// Empty if the child cannot start, or fails.
std::string answer_of_child(const std::function<std::string()>& question) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const pid_t child = fork();
  if (child == 0) {
    try {
      const std::string answer = question();
      FILE* pipe = fdopen(ends[1], "w");
      _exit(pipe != nullptr && std::fwrite(answer.data(), answer.size(), 1, pipe) == 1 && std::fflush(pipe) == 0 ? 0
                                                                                                                 : 1);
    } catch (...) {
      _exit(1);
    }
  }
  close(ends[1]);
  std::string answer;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(ends[0], piece.data(), piece.size()))) > 0;) {
    answer.append(piece.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return answer;
}

struct Survey {
  Texts devices;
  Paths libraries;
};

// The child's answer is a row of entries, each a letter for its kind, a text and a NUL.
Survey survey_drivers(const std::function<Texts()>& list_devices) {
  const std::string answer = answer_of_child([&] {
    std::string entries;
    for (const std::string& device : list_devices()) entries += 'D' + device + '\0';
    const auto add_library = [](dl_phdr_info* library, std::size_t /*size*/, void* text) {
      *static_cast<std::string*>(text) += 'L' + std::string(library->dlpi_name) + '\0';
      return 0;
    };
    dl_iterate_phdr(add_library, &entries);
    return entries;
  });
  Survey survey;
  for (const std::string& entry : split(answer, '\0')) {
    if (entry.starts_with('D')) survey.devices.push_back(entry.substr(1));
    if (entry.starts_with('L')) survey.libraries.emplace_back(entry.substr(1));
  }
  return survey;
}

}  // namespace

SandboxPolicy basic_policy() {
  if (const passwd* user = environment_variable("HOME") ? nullptr : getpwuid(getuid())) setenv("HOME", user->pw_dir, 1);
  SandboxPolicy policy{.readable = {"/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system",
                                    "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu",
                                    "/dev/urandom", "/dev/random", "/etc/localtime", "/usr/share/zoneinfo"},
                       .writable = {"/dev/null", "/dev/zero"}};
  for (const fs::path& folder : {state_folder(), cache_folder()}) {
    std::error_code ignored;  // whoever needs the folder says what is wrong with it
    fs::create_directories(folder, ignored);
    policy.writable.push_back(folder);
  }
  // These may be links out of the state folder.
  append(policy.readable, {DeviceKey::default_file(), TrustedPublishers::default_file()});
  if (is_file(default_audit_log())) policy.writable.push_back(default_audit_log());
  return policy;
}

void allow_model(SandboxPolicy& policy, const fs::path& model) {
  const fs::path path = fs::absolute(model);
  if (is_file(path)) {
    policy.readable.push_back(path);
    allow_siblings(policy, path);
    if (is_safetensors(path) || std::ranges::count(kTextFiles, path.filename().string()) > 0)
      allow_loose_checkpoint(policy, path.parent_path());
  } else if (holds_home(path)) {
    allow_loose_checkpoint(policy, path);
  } else {
    allow_with_links(policy, path);
  }
}

Texts allow_drivers(SandboxPolicy& policy, const std::function<Texts()>& list_devices) {
  redirect_files_of_drivers();
  const Survey survey = survey_drivers(list_devices);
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
