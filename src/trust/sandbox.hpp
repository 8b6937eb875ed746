// What the kernel keeps this process from doing. See docs/sandbox.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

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

}  // namespace scoria::trust
