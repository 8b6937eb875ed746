#include "base/system.hpp"

#include <malloc.h>

#include "base/error.hpp"
#include "base/windows/api.hpp"

// These need windows.h first.
#include <bcrypt.h>

namespace scoria {
namespace {

std::filesystem::path folder_in(const char* variable, const char* alternative) {
  if (const auto folder = environment_variable(variable)) return *folder;
  fail(ErrorKind::not_found, "This user has no home folder. Set {} or {}.", variable, alternative);
}

}  // namespace

// getenv() would answer in the code page of the program that has loaded the library.
std::optional<std::string> environment_variable(const char* name) {
  const std::wstring wide_name = windows::widen(name);
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  if (value.empty()) return std::nullopt;
  return windows::narrow(value);
}

// Not where Windows would have it, but where Hugging Face's tools look.
std::filesystem::path user_cache_folder() {
  if (const auto folder = environment_variable("XDG_CACHE_HOME")) return *folder;
  return folder_in("USERPROFILE", "XDG_CACHE_HOME") / ".cache";
}

std::filesystem::path cache_folder() {
  return state_folder() / "cache";
}

std::filesystem::path state_folder() {
  if (const auto home = environment_variable("SCORIA_HOME")) return *home;
  return folder_in("LOCALAPPDATA", "SCORIA_HOME") / "scoria";
}

std::uint64_t memory_for_models() {
  MEMORYSTATUSEX memory{.dwLength = sizeof(MEMORYSTATUSEX)};
  GlobalMemoryStatusEx(&memory);
  return memory.ullTotalPhys / 4 * 3;
}

void release_free_memory() {
  _heapmin();
}

std::tm local_now() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_s(&local, &now);
  return local;
}

std::uint64_t random_seed() {
  std::uint64_t seed = 0;
  if (BCryptGenRandom(nullptr, reinterpret_cast<UCHAR*>(&seed), sizeof seed, BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0) {
    fail(ErrorKind::io, "The system gave no random bytes. Pass --seed.");
  }
  return seed;
}

}  // namespace scoria
