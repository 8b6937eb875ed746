#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "backends/vulkan/pipelines.hpp"

namespace scoria::vulkan {

// Records commands as they come, submits them in batches, and recycles buffers. Each command follows a barrier, so a
// buffer that has been given back can serve a later command at once. It is destroyed only when the device has passed
// it.
class EagerQueue {
 public:
  // The most work for one submission, in flops: a fifth of a second on a weak GPU.
  static constexpr double kSubmissionWork = 2e10;
  static constexpr std::uint64_t kArgumentBytes = 256;  // no device needs a larger alignment

  // Nothing else may submit to `device`.
  explicit EagerQueue(Device& device) : device_(device) {}
  EagerQueue(const EagerQueue&) = delete;
  EagerQueue& operator=(const EagerQueue&) = delete;
  ~EagerQueue() { device_.drain(); }

  // Of at least `bytes`. It waits only if the device has no room otherwise.
  Buffer take(std::uint64_t bytes);
  void give_back(Buffer buffer);
  std::uint64_t held_bytes() const { return taken_bytes_ + spare_bytes_; }

  void write(const Buffer& target, std::span<const std::byte> data);
  // Workgroups [launch.push.first_workgroup[0], + launch.grid[0]). Its block "Op" gets the `arguments`.
  void dispatch(const Pipelines& pipelines, Launch launch, std::span<const std::byte> arguments, double work);
  // Waits for all that has been recorded.
  void read(const Range& source, std::span<std::byte> out);

 private:
  static constexpr std::uint32_t kBatchCommands = 64;
  static constexpr std::uint32_t kKernelBindings = 4;

  struct Batch {
    vk::raii::DescriptorPool descriptors = nullptr;
    Buffer arguments;  // [kBatchCommands, kArgumentBytes]
    vk::raii::CommandBuffer commands = nullptr;
    std::vector<Buffer> staging;
    std::uint32_t count = 0;  // of commands
    double work = 0;
    std::uint64_t done_at = 0;
  };

  struct Spare {
    Buffer buffer;
    std::uint64_t free_at = 0;
  };

  Batch& next_command();
  void end_command(double work);
  void submit();
  void finish();
  void destroy_passed_spares();

  Device& device_;
  std::optional<Batch> open_;
  std::deque<Batch> submitted_;                 // oldest first
  std::uint64_t latest_ = 0;                    // on the timeline
  std::multimap<std::uint64_t, Spare> spares_;  // by size
  std::uint64_t taken_bytes_ = 0;
  std::uint64_t spare_bytes_ = 0;
};

}  // namespace scoria::vulkan
