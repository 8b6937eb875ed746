#include "backends/vulkan/preparation.hpp"

#include <algorithm>
#include <future>
#include <map>

#include "backends/vulkan/program.hpp"
#include "base/display.hpp"
#include "graph/shortage.hpp"

namespace scoria::vulkan {
namespace {

// For what is not counted: pipelines, command buffers, staging and the allocator's slack.
constexpr std::uint64_t kHeadroomBytes = 100'000'000;

class Preparation {
 public:
  explicit Preparation(Context& context) : context_(context) {}

  // Only within Resident::all_or_nothing().
  std::vector<Launch> add(const Plan& plan) {
    Lowered lowered = lower_step(context_, plan, step_.range(), host_steps_.range());
    const ScratchLayout layout = lay_out(lowered.scratch, context_.device.caps());
    block_bytes_.resize(std::max(block_bytes_.size(), layout.block_bytes.size()));
    for (std::size_t i = 0; i < layout.block_bytes.size(); ++i) {
      block_bytes_[i] = std::max(block_bytes_[i], layout.block_bytes[i]);
    }
    for (const Value& value : plan.values) {
      if (value.rows == Rows::cache) pools_[value.cache_index] = value.pool;
    }
    return std::move(lowered.launches);
  }

  void reserve_workspace() const {
    check_room();
    context_.workspace.reserve(block_bytes_);
  }

 private:
  void check_room() const {
    const Capabilities& caps = context_.device.caps();
    Backend::MemoryUse needed = context_.resident.bytes_to_come();
    needed.working = context_.workspace.bytes_lacking(block_bytes_) + kHeadroomBytes;
    const std::uint64_t total = needed.weights + needed.cache + needed.working;
    const std::uint64_t free = context_.device.free_bytes();

    CacheRoom room;
    std::uint64_t largest = 0;
    for (const auto& [index, pool] : pools_) {
      const std::uint64_t bytes = context_.resident.page_cache_bytes(index);
      const auto page_bytes = static_cast<std::int64_t>(bytes) / std::max(context_.cache.pages[pool], 1);
      const auto most_pages = static_cast<std::int64_t>(caps.max_binding_bytes) / std::max<std::int64_t>(page_bytes, 1);
      room.page_bytes[pool] += page_bytes;
      room.most_pages[pool] = std::min(room.most_pages[pool], most_pages);
      largest = std::max(largest, bytes);
    }
    room.bytes =
        static_cast<std::int64_t>(free) - static_cast<std::int64_t>(total) + room.bytes_for(context_.cache.pages);

    if (total > free) {
      throw Shortage(
          fmt::format("{} has {} free, but the model needs {}: {} of weights, {} of cache and {} of working memory.",
                      caps.info.name, human_size(free), human_size(total), human_size(needed.weights),
                      human_size(needed.cache), human_size(needed.working)),
          room);
    }
    if (largest > caps.max_binding_bytes) {
      throw Shortage(fmt::format("{} takes buffers of at most {}, but a layer's keys need {}.", caps.info.name,
                                 human_size(caps.max_binding_bytes), human_size(largest)),
                     room);
    }
  }

  Context& context_;
  // Stand-ins for a program's own, which lowering needs only to tell apart.
  Buffer step_ = Buffer::without_memory(context_.device, 1);
  Buffer host_steps_ = Buffer::without_memory(context_.device, 1);
  std::vector<std::uint64_t> block_bytes_;
  std::map<int, Pool> pools_;  // by Value::cache_index
};

}  // namespace

void prepare(Context& context, std::span<const Plan> soon, std::span<const Plan> later) {
  Preparation preparation(context);
  std::vector<Launch> launches;
  std::future<void> compiled;
  context.resident.all_or_nothing([&] {
    for (const Plan& plan : soon) std::ranges::move(preparation.add(plan), std::back_inserter(launches));
    for (const Plan& plan : later) preparation.add(plan);
    preparation.reserve_workspace();
    compiled = std::async([&] { context.pipelines.prepare(launches); });
  });
  compiled.get();
}

}  // namespace scoria::vulkan
