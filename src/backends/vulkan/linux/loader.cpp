#include "backends/vulkan/loader.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace scoria::vulkan {

// The system's loader knows the system's drivers best. A package carries one for machines that have only the driver.
void* find_in_loader(const char* symbol) {
  void* library = dlopen(kLoader, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    std::error_code ignored;
    const auto prefix = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
    if (!prefix.empty()) library = dlopen((prefix / "lib/fallback" / kLoader).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  return library == nullptr ? nullptr : dlsym(library, symbol);
}

}  // namespace scoria::vulkan
