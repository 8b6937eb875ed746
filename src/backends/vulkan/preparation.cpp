#include "backends/vulkan/preparation.hpp"

#include <algorithm>
#include <future>

#include "backends/vulkan/program.hpp"
#include "base/display.hpp"

namespace scoria::vulkan {
namespace {

// For what is not counted: pipelines, command buffers, staging and the allocator's slack.
constexpr std::uint64_t kHeadroomBytes = 100'000'000;

// Lowers plans only to learn what they need.
class Survey {
 public:
  Survey(Context& context, Resident& resident, const CacheShape& cache)
      : context_(context), resident_(resident), cache_(cache) {}

  std::vector<Launch> add(const Plan& plan) {
    Lowered lowered = lower_step(context_, resident_, cache_, plan, step_.range(), host_steps_.range());
    const ScratchLayout layout = lay_out(lowered.scratch, context_.device.caps());
    block_bytes_.resize(std::max(block_bytes_.size(), layout.block_bytes.size()));
    for (std::size_t i = 0; i < layout.block_bytes.size(); ++i) {
      block_bytes_[i] = std::max(block_bytes_[i], layout.block_bytes[i]);
    }
    for (const Value& value : plan.values) {
      largest_cache_ = std::max(largest_cache_, resident_.page_cache_bytes(value.cache_index));
    }
    return std::move(lowered.launches);
  }

  std::span<const std::uint64_t> block_bytes() const { return block_bytes_; }  // of the workspace
  std::uint64_t largest_cache() const { return largest_cache_; }

 private:
  Context& context_;
  Resident& resident_;
  CacheShape cache_;
  // Stand-ins for a program's own, which lowering needs only to tell apart.
  Buffer step_ = Buffer::without_memory(context_.device, 1);
  Buffer host_steps_ = Buffer::without_memory(context_.device, 1);
  std::vector<std::uint64_t> block_bytes_;
  std::uint64_t largest_cache_ = 0;
};

}  // namespace

Footprint measure(Context& context, std::span<const Plan> plans, const CacheShape& cache) {
  Resident never_loaded(context.device, context.pool);
  Survey survey(context, never_loaded, cache);
  for (const Plan& plan : plans) survey.add(plan);

  Footprint footprint{never_loaded.bytes_to_come(), context.device.free_bytes()};
  footprint.working = context.workspace.bytes_lacking(survey.block_bytes()) + kHeadroomBytes;
  if (const Capabilities& caps = context.device.caps(); survey.largest_cache() > caps.max_binding_bytes) {
    footprint.obstacle = fmt::format("{} takes buffers of at most {}, but a layer's keys need {}.", caps.info.name,
                                     human_size(caps.max_binding_bytes), human_size(survey.largest_cache()));
  }
  return footprint;
}

void prepare(Context& context, std::span<const Plan> soon, std::span<const Plan> later) {
  Survey survey(context, context.resident, context.cache);
  std::vector<Launch> launches;
  std::future<void> compiled;
  context.resident.all_or_nothing([&] {
    for (const Plan& plan : soon) std::ranges::move(survey.add(plan), std::back_inserter(launches));
    for (const Plan& plan : later) survey.add(plan);
    context.workspace.reserve(survey.block_bytes());
    compiled = std::async([&] { context.pipelines.prepare(launches); });
  });
  compiled.get();
}

}  // namespace scoria::vulkan
