#include "backends/vulkan/loader.hpp"

#include "base/windows/api.hpp"

namespace scoria::vulkan {

// Every driver installs the loader. One beside the program counts too, but none in the current folder or on PATH.
void* find_in_loader(const char* symbol) {
  HMODULE library = LoadLibraryExA(kLoader, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return library == nullptr ? nullptr : reinterpret_cast<void*>(GetProcAddress(library, symbol));
}

}  // namespace scoria::vulkan
