#include "mpi/loader.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"

namespace scoria::mpi {
namespace {

// The library must be the launcher's own, which conda and /opt keep off the loader's path, but beside the launcher.
std::vector<std::string> candidates(Abi abi) {
  if (const std::optional<std::string> named = environment_variable(kLibraryVariable)) return {*named};
  const std::vector<std::string> names = abi == Abi::open_mpi
                                             ? std::vector<std::string>{"libmpi.so.40"}
                                             : std::vector<std::string>{"libmpi.so.12", "libmpich.so.12"};
  std::vector<std::string> paths;
  const std::string search_path = environment_variable("PATH").value_or("");
  for (const auto entry : std::views::split(search_path, ':')) {
    const std::filesystem::path folder(std::string(entry.begin(), entry.end()));
    if (std::error_code ignored; !folder.is_absolute() || !exists(folder / "mpiexec", ignored)) continue;
    for (const std::string& name : names) paths.push_back((folder / ".." / "lib" / name).string());
  }
  paths.insert(paths.end(), names.begin(), names.end());
  return paths;
}

// Ranks on one machine would read each other's memory with process_vm_readv, which the sandbox denies.
void prefer_shared_memory() {
  constexpr std::array<std::pair<const char*, const char*>, 5> kSettings{{
      {"MPIR_CVAR_CH4_CMA_ENABLE", "0"},
      {"OMPI_MCA_smsc", "^cma"},
      {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
      {"FI_SHM_DISABLE_CMA", "1"},
      {"UCX_TLS", "^cma"},
  }};
  for (const auto& [name, value] : kSettings) setenv(name, value, 0);  // the user's own stand
}

}  // namespace

void* open_library(Abi abi) {
  prefer_shared_memory();
  std::string cause;
  for (const std::string& path : candidates(abi)) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) return library;
    cause = dlerror();
  }
  fail(ErrorKind::not_found,
       "scoria was started as one of several ranks, but cannot open MPI ({}). Put the launcher's folder on PATH, or "
       "name its library in {}.",
       cause, kLibraryVariable);
}

void* find_symbol(void* library, const char* name) {
  return dlsym(library, name);
}

}  // namespace scoria::mpi
