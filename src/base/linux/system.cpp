#include "base/system.hpp"

#include <malloc.h>
#include <pwd.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "base/error.hpp"

namespace scoria {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

namespace {

std::filesystem::path xdg_folder(const char* variable, const char* within_home) {
  if (const auto folder = environment_variable(variable)) return *folder;
  if (const auto home = environment_variable("HOME")) return std::filesystem::path(*home) / within_home;
  if (const passwd* user = getpwuid(getuid())) return std::filesystem::path(user->pw_dir) / within_home;
  fail(ErrorKind::not_found, "This user has no home folder. Set HOME or {}.", variable);
}

}  // namespace

std::filesystem::path user_cache_folder() {
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

std::filesystem::path cache_folder() {
  if (const auto home = environment_variable("SCORIA_HOME")) return std::filesystem::path(*home) / "cache";
  return user_cache_folder() / "scoria";
}

std::filesystem::path state_folder() {
  if (const auto home = environment_variable("SCORIA_HOME")) return *home;
  return xdg_folder("XDG_STATE_HOME", ".local/state") / "scoria";
}

std::uint64_t memory_for_models() {
  const auto physical = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::uint64_t limit = 0;
  const bool is_limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> limit);  // or it is "max"
  return (is_limited ? std::min(physical, limit) : physical) / 4 * 3;
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::tm local_now() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return local;
}

std::uint64_t random_seed() {
  std::uint64_t seed = 0;
  if (getentropy(&seed, sizeof seed) != 0) {
    fail(ErrorKind::io, "The system gave no random bytes ({}). Pass --seed.", std::generic_category().message(errno));
  }
  return seed;
}

}  // namespace scoria
