#include "backends/vulkan/exchange.hpp"

#include <cstring>

#include "backends/vulkan/transfer.hpp"

namespace scoria::vulkan {
namespace {

// Copying more would take longer than a submission does.
constexpr std::uint64_t kSmallBytes = 128 * 1024;

struct RowLayout {
  RowLayout(const Plan& plan, ValueId value)
      : bytes(static_cast<std::size_t>(plan.value(value).cols) * sizeof(float)),
        stride(row_bytes(plan.value(value).cols, Format::f32)) {}

  std::size_t bytes;
  std::size_t stride;  // on the device
};

}  // namespace

Exchange::Exchange(Device& device, const Plan& plan, const Dispatches& dispatches)
    : device_(device), plan_(plan), dispatches_(dispatches) {
  std::uint64_t bytes = 0;
  const auto admit = [&](ValueId value) {
    const std::uint64_t own = RowLayout(plan, value).stride * static_cast<std::uint64_t>(plan.capacity(value));
    if (own > 0 && own <= kSmallBytes && offsets_.emplace(value, bytes).second) bytes += own;
  };
  if (const auto* const input = plan.find<op::Input>()) admit(input_.emplace(input->out));
  // Logits are seldom read.
  if (plan.find<op::Sample>() == nullptr) std::ranges::for_each(plan.results, admit);
  if (bytes > 0) passage_ = Buffer(device, Memory::host, bytes, "a step's input and results");
}

void Exchange::record_arrival(const vk::raii::CommandBuffer& commands) const {
  if (!input_ || !offsets_.contains(*input_)) return;
  const Range to = dispatches_.range_of(*input_);
  device_.full_barrier(commands);
  commands.copyBuffer(passage_.range().buffer, to.buffer,
                      vk::BufferCopy{.srcOffset = offsets_.at(*input_), .dstOffset = to.offset, .size = to.bytes});
  device_.full_barrier(commands);
}

void Exchange::record_departure(const vk::raii::CommandBuffer& commands) const {
  bool has_copied = false;
  for (const auto& [value, offset] : offsets_) {
    if (value == input_) continue;
    const Range from = dispatches_.range_of(value);
    commands.copyBuffer(from.buffer, passage_.range().buffer,
                        vk::BufferCopy{.srcOffset = from.offset, .dstOffset = offset, .size = from.bytes});
    has_copied = true;
  }
  if (has_copied) device_.full_barrier(commands);
}

void Exchange::write(std::span<const float> input) {
  const ValueId value = input_.value();
  const RowLayout row(plan_, value);
  const std::size_t rows = input.size_bytes() / row.bytes;
  const auto fill = [&](std::span<std::byte> to) {
    for (std::size_t i = 0; i < rows; ++i) {
      std::memcpy(&to[i * row.stride], &std::as_bytes(input)[i * row.bytes], row.bytes);
    }
  };
  if (offsets_.contains(value)) return fill(passage_.mapped().subspan(offsets_.at(value)));
  Uploader uploader(device_);
  uploader.write(dispatches_.block_of(value), dispatches_.range_of(value).offset, rows * row.stride, fill);
  uploader.finish();
}

std::vector<float> Exchange::read(ValueId result, RowRange rows) const {
  const RowLayout row(plan_, result);
  std::vector<float> numbers(rows.size() * row.stride / sizeof(float));
  if (numbers.empty()) return numbers;
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(numbers));
  if (offsets_.contains(result)) {
    std::memcpy(bytes.data(), &passage_.mapped()[offsets_.at(result) + rows.begin * row.stride], bytes.size());
  } else {
    Range source = dispatches_.range_of(result);
    source.offset += rows.begin * row.stride;
    download(device_, source, bytes);
  }
  for (std::size_t i = 1; i < rows.size(); ++i) std::memmove(&bytes[i * row.bytes], &bytes[i * row.stride], row.bytes);
  numbers.resize(rows.size() * row.bytes / sizeof(float));
  return numbers;
}

}  // namespace scoria::vulkan
