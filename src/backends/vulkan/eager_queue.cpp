#include "backends/vulkan/eager_queue.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/vulkan/descriptors.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

// Spare buffers may take this much more than those in use.
constexpr std::uint64_t kSpareBytes = std::uint64_t{64} << 20;

// So that a batch ends after 64 MB of uploads.
constexpr double kWorkPerUploadedByte = 300;

// Eight sizes to a doubling, so that tensors of nearly equal sizes can take each other's place.
std::uint64_t size_class(std::uint64_t bytes) {
  return round_up(bytes, std::max<std::uint64_t>(256, std::bit_floor(bytes) / 8));
}

}  // namespace

Buffer EagerQueue::take(std::uint64_t bytes) {
  const Capabilities& caps = device_.caps();
  if (bytes > caps.max_binding_bytes) {
    fail(ErrorKind::out_of_memory, "{} takes tensors of at most {}, not {}. Compute it in slices, or on the CPU.",
         caps.info.name, human_size(caps.max_binding_bytes), human_size(bytes));
  }
  bytes = std::min(size_class(bytes), caps.max_binding_bytes);
  Buffer buffer;
  if (const auto spare = spares_.find(bytes); spare != spares_.end()) {
    buffer = std::move(spares_.extract(spare).mapped().buffer);
    spare_bytes_ -= bytes;
  } else if (spare_bytes_ > taken_bytes_ + kSpareBytes) {
    destroy_passed_spares();
  }
  for (bool may_wait = true; buffer.bytes() == 0; may_wait = false) {
    try {
      buffer = Buffer(device_, Memory::device, bytes, "a tensor");
    } catch (const Error&) {
      if (!may_wait) {
        fail(ErrorKind::out_of_memory,
             "{} has no room for a tensor of {} besides {} of others. Drop some, or use the CPU.", caps.info.name,
             human_size(bytes), human_size(taken_bytes_));
      }
      finish();
      destroy_passed_spares();
    }
  }
  taken_bytes_ += bytes;
  return buffer;
}

void EagerQueue::give_back(Buffer buffer) {
  const std::uint64_t bytes = buffer.bytes();
  taken_bytes_ -= bytes;
  spare_bytes_ += bytes;
  spares_.emplace(bytes, Spare{.buffer = std::move(buffer), .free_at = open_ ? latest_ + 1 : latest_});
}

void EagerQueue::destroy_passed_spares() {
  std::erase_if(spares_, [&](const auto& entry) {
    const bool is_passed = device_.has_passed(entry.second.free_at);
    if (is_passed) spare_bytes_ -= entry.first;
    return is_passed;
  });
}

EagerQueue::Batch& EagerQueue::next_command() {
  if (!open_) {
    Batch batch;
    while (!submitted_.empty() && device_.has_passed(submitted_.front().done_at)) {
      std::swap(batch.descriptors, submitted_.front().descriptors);
      std::swap(batch.arguments, submitted_.front().arguments);
      submitted_.pop_front();
    }
    if (*batch.descriptors) {
      batch.descriptors.reset();
    } else {
      const vk::DescriptorPoolSize size{.type = vk::DescriptorType::eStorageBuffer,
                                        .descriptorCount = kBatchCommands * kKernelBindings};
      batch.descriptors =
          device_.handle().createDescriptorPool({.maxSets = kBatchCommands, .poolSizeCount = 1, .pPoolSizes = &size});
      batch.arguments = Buffer(device_, Memory::host, kBatchCommands * kArgumentBytes, "queued ops");
    }
    batch.commands = device_.begin_commands();
    open_ = std::move(batch);
  }
  device_.full_barrier(open_->commands);
  return *open_;
}

void EagerQueue::end_command(double work) {
  open_->work += work;
  if (++open_->count == kBatchCommands || open_->work >= kSubmissionWork) submit();
}

void EagerQueue::submit() {
  if (!open_) return;
  device_.full_barrier(open_->commands);
  open_->commands.end();
  latest_ = open_->done_at = device_.submit(open_->commands);
  submitted_.push_back(*std::exchange(open_, std::nullopt));
}

void EagerQueue::finish() {
  submit();
  device_.wait(latest_);
  for (Batch& batch : submitted_) batch.staging.clear();
}

void EagerQueue::write(const Buffer& target, std::span<const std::byte> data) {
  Buffer staging(device_, Memory::host, data.size(), "uploading");
  std::ranges::copy(data, staging.mapped().begin());
  Batch& batch = next_command();
  batch.commands.copyBuffer(staging.range().buffer, target.range().buffer, vk::BufferCopy{.size = data.size()});
  batch.staging.push_back(std::move(staging));
  end_command(kWorkPerUploadedByte * static_cast<double>(data.size()));
}

void EagerQueue::dispatch(const Pipelines& pipelines, Launch launch, std::span<const std::byte> arguments,
                          double work) {
  const Batch& batch = next_command();
  std::ranges::copy(arguments, batch.arguments.mapped().subspan(batch.count * kArgumentBytes).begin());
  launch.bind("Op", batch.arguments.range(batch.count * kArgumentBytes, kArgumentBytes));

  const vk::raii::Device& device = device_.handle();
  const Pipelines::Layouts& layouts = pipelines.layouts_of(launch.kernel);
  const vk::DescriptorSetAllocateInfo wanted{
      .descriptorPool = batch.descriptors, .descriptorSetCount = 1, .pSetLayouts = &*layouts.set};
  const vk::DescriptorSet set = device.allocateDescriptorSets(wanted).front().release();  // the pool frees it
  for (const auto& [binding, place] : launch.places) write_descriptor(device_, set, binding, std::get<Range>(place));

  batch.commands.bindPipeline(vk::PipelineBindPoint::eCompute, pipelines.pipeline_of(launch.kernel));
  batch.commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, layouts.pipeline, 0, set, {});
  batch.commands.pushConstants<PushConstants>(layouts.pipeline, vk::ShaderStageFlagBits::eCompute, 0, launch.push);
  batch.commands.dispatch(launch.grid[0], 1, 1);
  end_command(work);
}

void EagerQueue::read(const Range& source, std::span<std::byte> out) {
  const Buffer staging(device_, Memory::host, out.size(), "reading results");
  next_command().commands.copyBuffer(source.buffer, staging.range().buffer,
                                     vk::BufferCopy{.srcOffset = source.offset, .size = out.size()});
  finish();
  std::ranges::copy(staging.mapped(), out.begin());
}

}  // namespace scoria::vulkan
