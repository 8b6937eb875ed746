// What scoria asks of the operating system, besides files.
#pragma once

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <optional>
#include <string>

namespace scoria {

// An environment variable; an empty one counts as unset.
std::optional<std::string> environment_variable(const char* name);

// The user's folder for data that can be made again: XDG_CACHE_HOME, or ~/.cache.
std::filesystem::path user_cache_folder();

// scoria's own caches: SCORIA_HOME/cache, or `scoria` in the user's cache folder. It may not exist yet.
std::filesystem::path cache_folder();

// What scoria stores and cannot make again: SCORIA_HOME, or `scoria` in XDG_STATE_HOME. It may not exist yet.
std::filesystem::path state_folder();

// In bytes: three quarters of the machine's, or of its container's limit. The rest is for the system and other
// programs.
std::uint64_t memory_for_models();

// Returns to the system what the allocator has kept of freed memory.
void release_free_memory();

std::tm local_now();

// From the operating system's CSPRNG.
std::uint64_t random_seed();

}  // namespace scoria
