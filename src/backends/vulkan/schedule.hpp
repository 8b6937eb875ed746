// Sorts launches into stages. The launches of a stage run side by side, and a barrier lies between stages.
#pragma once

#include <span>
#include <vector>

#include "backends/vulkan/launch.hpp"
#include "graph/memory_plan.hpp"

namespace scoria::vulkan {

// Moves each launch to the earliest stage after all that it depends on, and sets Launch::stage.
void schedule(std::vector<Launch>& launches);

// The stages in which each piece of scratch is in use, from `bytes` by Scratch::index and launches in their stages.
std::vector<Lifetime> lifetimes_of(std::span<const std::uint64_t> bytes, std::span<const Launch> launches);

}  // namespace scoria::vulkan
