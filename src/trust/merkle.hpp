// BLAKE3 Merkle trees, as docs/identity.md defines them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "trust/blake3.hpp"

namespace scoria::trust {

// The top of each range's tree. The threads (0 for all) move through the ranges together, front to back, and leave no
// page of a mapped file in the process's memory.
std::vector<Digest> tree_hashes(std::span<const std::span<const std::byte>> ranges, int threads = 0);

}  // namespace scoria::trust
