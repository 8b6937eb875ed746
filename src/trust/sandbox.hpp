// What the kernel keeps this process from doing. See docs/sandbox.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"

namespace scoria::trust {

// Each is true if the kernel enforces that limit, on every thread.
struct SandboxState {
  bool programs = false;
  bool connections = false;
  bool reads = false;
  bool writes = false;
  std::optional<std::uint64_t> memory_cap;  // in bytes

  // "enforced", "partial" or "off". The memory cap is optional, and does not count.
  std::string_view summary() const;

  Json json() const;
};

// It changes only when the sandbox is entered, before the server's threads start.
const SandboxState& sandbox_state();

// What stays allowed. A folder stands for all that is or will be below it, a file for itself and not for one that
// takes its name later, and a link for its target. A path that does not exist allows nothing.
struct SandboxPolicy {
  using Paths = std::vector<std::filesystem::path>;

  Paths listable;  // folders, without the contents of their files
  Paths readable;
  Paths writable;                           // and readable
  std::optional<std::uint64_t> memory_cap;  // in bytes of private, writable mappings
};

// For tests: makes the kernel look older than it is.
struct KernelFaults {
  std::optional<int> landlock_abi;  // 0 is none
  bool lacks_seccomp = false;
};

// Confines the process for good, as far as the kernel can, and warns of the rest. Open descriptors stay usable. Call it
// before other threads start: only a recent kernel can limit the files of those that already run.
SandboxState enter_sandbox(const SandboxPolicy& policy, const KernelFaults& faults = {});

}  // namespace scoria::trust
