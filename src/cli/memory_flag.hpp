// Whether a model will fit, judged by the size of its files alone, since that is all that is known before a download.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/command.hpp"

namespace scoria::cli {

// For its weights, the cache of the default context, and working memory.
std::uint64_t memory_needed(std::uint64_t file_bytes);

struct MemoryBudget {
  std::uint64_t bytes = 0;
  std::string source;  // for people

  bool holds(std::uint64_t file_bytes) const { return memory_needed(file_bytes) <= bytes; }
};

struct MemoryFlag {
  std::optional<std::string> size;

  Parameter parameter();

  // The flag's, or else that of the device that `scoria run` would choose.
  MemoryBudget budget() const;
};

}  // namespace scoria::cli
