#pragma once

#include <algorithm>
#include <vector>

#include "graph/backend.hpp"

namespace scoria {

// A profile has one entry for each name, in the order of first use.
inline void add_to_profile(std::vector<KernelTime>& profile, const KernelTime& more) {
  const auto same = std::ranges::find(profile, more.name, &KernelTime::name);
  if (same == profile.end()) return profile.push_back(more);
  same->calls += more.calls;
  same->seconds += more.seconds;
  same->bytes += more.bytes;
  same->flops += more.flops;
}

}  // namespace scoria
