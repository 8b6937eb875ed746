#include "backends/vulkan/schedule.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace scoria::vulkan {
namespace {

// Outside of scratch, a part of a buffer counts as all of it.
using MemoryId = std::variant<VkBuffer, std::size_t>;

MemoryId memory_of(const Place& place) {
  if (const auto* const scratch = std::get_if<Scratch>(&place)) return scratch->index;
  return static_cast<VkBuffer>(std::get<Range>(place).buffer);
}

// The first stages in which a memory may be read and written.
struct Availability {
  int to_read = 0;
  int to_write = 0;
};

}  // namespace

void schedule(std::vector<Launch>& launches) {
  std::map<MemoryId, Availability> memories;
  for (Launch& launch : launches) {
    const auto& writes = launch.kernel.shader->writes();
    for (const auto& [binding, place] : launch.places) {
      const Availability& from = memories[memory_of(place)];
      launch.stage = std::max(launch.stage, writes.at(binding) ? from.to_write : from.to_read);
    }
    for (const auto& [binding, place] : launch.places) {
      Availability& from = memories[memory_of(place)];
      from.to_write = std::max(from.to_write, launch.stage + 1);
      if (writes.at(binding)) from.to_read = launch.stage + 1;
    }
  }
  std::ranges::stable_sort(launches, {}, &Launch::stage);
}

std::vector<Lifetime> lifetimes_of(std::span<const std::uint64_t> bytes, std::span<const Launch> launches) {
  std::vector<Lifetime> lifetimes;
  for (const std::uint64_t size : bytes) lifetimes.push_back({.bytes = size, .first = std::numeric_limits<int>::max()});
  for (const Launch& launch : launches) {
    for (const auto& [binding, place] : launch.places) {
      const auto* const scratch = std::get_if<Scratch>(&place);
      if (scratch == nullptr) continue;
      Lifetime& lifetime = lifetimes[scratch->index];
      lifetime.first = std::min(lifetime.first, launch.stage);
      lifetime.last = launch.stage;
    }
  }
  return lifetimes;
}

}  // namespace scoria::vulkan
