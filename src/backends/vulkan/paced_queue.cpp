#include "backends/vulkan/paced_queue.hpp"

#include <utility>

namespace scoria::vulkan {

// A software driver also compiles within a kernel's first run, which would pass for its speed.
PacedQueue::PacedQueue(Device& device, double first_guess)
    : device_(device),
      pacer_(device.faults().submission_work.value_or(first_guess)),
      timed_(device.has_timestamps() &&
             (device.caps().info.kind != DeviceInfo::Kind::software || device.faults().slowdown)) {
  if (!timed_) return;
  queries_ = device.handle().createQueryPool({.queryType = vk::QueryType::eTimestamp, .queryCount = 2 * kInFlight});
  for (std::uint32_t query = 0; Slot& slot : slots_) {
    slot.before = record_timestamp(query++);
    slot.after = record_timestamp(query++);
  }
}

// It is taken once all earlier commands are done.
vk::raii::CommandBuffer PacedQueue::record_timestamp(std::uint32_t query) {
  vk::raii::CommandBuffer commands = device_.begin_commands();
  commands.resetQueryPool(queries_, query, 1);
  commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, queries_, query);
  commands.end();
  return commands;
}

double PacedQueue::budget() {
  while (retired_ < submitted_ && device_.has_passed(slots_[retired_ % kInFlight].done_at)) retire_oldest();
  return pacer_.budget();
}

std::uint64_t PacedQueue::replay(const vk::raii::CommandBuffer& commands, double work) {
  if (submitted_ - retired_ == kInFlight) retire_oldest();
  Slot& slot = slots_[submitted_ % kInFlight];
  slot.done_at = timed_ ? device_.submit({*slot.before, *commands, *slot.after}) : device_.submit(commands);
  slot.work = work;
  ++submitted_;
  return slot.done_at;
}

std::uint64_t PacedQueue::submit_once(vk::raii::CommandBuffer commands, double work) {
  const std::uint64_t done_at = replay(commands, work);
  slots_[(submitted_ - 1) % kInFlight].kept = std::move(commands);
  return done_at;
}

void PacedQueue::retire_oldest() {
  const auto index = static_cast<std::uint32_t>(retired_ % kInFlight);
  Slot& slot = slots_[index];
  device_.wait(slot.done_at);
  ++retired_;
  slot.kept.clear();
  if (!timed_) return;
  const auto [result, ticks] = queries_.getResult<std::array<std::uint64_t, 2>>(2 * index, 2, sizeof(std::uint64_t),
                                                                                vk::QueryResultFlagBits::e64);
  if (result == vk::Result::eSuccess) pacer_.observe(slot.work, device_.seconds_between(ticks[0], ticks[1]));
}

}  // namespace scoria::vulkan
