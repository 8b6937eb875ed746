// A program replays command buffers that were recorded once. All that varies reaches it as words in host memory.
#include "backends/vulkan/program.hpp"

#include <algorithm>
#include <cstring>

#include "backends/vulkan/dispatches.hpp"
#include "backends/vulkan/profile.hpp"
#include "backends/vulkan/step_words.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "graph/check_step.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kBeginThreads = 64;
constexpr std::size_t kVectorWords = 4;

class VulkanProgram final : public Program {
 public:
  VulkanProgram(Context& context, const Plan& plan)
      : context_(context),
        plan_(plan),
        checker_(plan, context.cache),
        input_(plan_.find<op::Input>()),
        samples_(plan_.find<op::Sample>() != nullptr),
        slot_words_(
            round_up(max_step_words(plan.shape, context.cache.sequences, samples_), kBeginThreads * kVectorWords)),
        host_steps_(context.device, Memory::host, kMaxQueuedSteps * slot_words_ * sizeof(std::uint32_t),
                    "queued steps"),
        step_(context.device, Memory::device, slot_words_ * sizeof(std::uint32_t), "a step"),
        dispatches_(context, lower_with_first_launch()) {
    for (std::size_t slot = 0; slot < kMaxQueuedSteps; ++slot) recordings_[slot] = record(slot);
  }

  VulkanProgram(const VulkanProgram&) = delete;
  VulkanProgram& operator=(const VulkanProgram&) = delete;
  ~VulkanProgram() override { context_.device.drain(); }

  Ticket submit(const Step& step, std::span<const float> input) override {
    return guarded([&] { return run(step, recordings_[stage(step, input)]); });
  }

  std::vector<float> read(ValueId result) override {
    if (std::ranges::find(plan_.results, result) == plan_.results.end() || ticket_ == 0 ||
        ticket_ != context_.steps.latest()) {
      fail(ErrorKind::invalid_argument, "Value {} is not a result of the latest step. Keep it, and read it sooner.",
           result);
    }
    const Value& value = plan_.value(result);
    const std::size_t rows = value.rows == Rows::outputs ? output_count_ : token_count_;
    const auto cols = static_cast<std::size_t>(value.cols);
    const std::size_t stride = row_bytes(value.cols, Format::f32) / sizeof(float);
    std::vector<float> numbers(rows * stride);
    if (rows == 0) return numbers;
    guarded(
        [&] { download(context_.device, dispatches_.range_of(result), std::as_writable_bytes(std::span(numbers))); });
    for (std::size_t row = 1; row < rows; ++row) {
      std::memmove(&numbers[row * cols], &numbers[row * stride], cols * sizeof(float));
    }
    numbers.resize(rows * cols);
    return numbers;
  }

  std::vector<KernelTime> profile(const Step& step, std::span<const float> input) override {
    return guarded([&] {
      const std::size_t slot = stage(step, input);
      Profiler profiler(context_.device, dispatches_.size());
      const std::vector<vk::raii::CommandBuffer> recording = record(slot, &profiler);
      context_.steps.wait(run(step, recording));
      return profiler.times(dispatches_, step);
    });
  }

 private:
  Lowered lower_with_first_launch() {
    if (samples_ && plan_.shape.outputs > StepQueue::kMaxSampledTokens) {
      fail(ErrorKind::invalid_argument, "A step can sample {} tokens, not {}. Use smaller batches.",
           StepQueue::kMaxSampledTokens, plan_.shape.outputs);
    }
    const Target target{
        .device = context_.device,
        .tuning = context_.tuning,
        .resident = context_.resident,
        .cache = context_.cache,
        .precision = context_.precision,
        .buffers = {.step = step_.range(),
                    .remembered = context_.remembered.range(),
                    .results = context_.steps.results()},
    };
    Launch begin("begin_step", kBeginThreads);
    begin.bind("Step", step_.range());
    begin.bind("HostSteps", host_steps_.range());
    begin.bind("Remembered", context_.remembered.range());
    Lowered lowered;
    context_.resident.all_or_nothing([&] { lowered = lower(plan_, target, begin); });
    return lowered;
  }

  // One command buffer, unless the step is so much work that a watchdog might take it for a hang.
  std::vector<vk::raii::CommandBuffer> record(std::size_t slot, Profiler* profiler = nullptr) const {
    Device& device = context_.device;
    const std::uint64_t budget = context_.tuning.flops_per_submission(device.tier());
    std::vector<vk::raii::CommandBuffer> recording;
    recording.push_back(device.begin_commands());
    device.compute_barrier(recording.back());  // after the step before
    std::uint64_t flops = 0;
    for (std::size_t i = 0; i < dispatches_.size(); ++i) {
      const Launch& launch = dispatches_.launch(i);
      if (flops > budget) {
        recording.back().end();
        recording.push_back(device.begin_commands());
        flops = 0;
      }
      flops += most_flops(launch.cost, plan_.shape);
      const PushConstants slot_start{.first_row = static_cast<std::uint32_t>(slot * slot_words_ / kVectorWords)};
      if (profiler != nullptr) profiler->mark(recording.back(), i);
      if (profiler != nullptr || dispatches_.needs_barrier(i)) device.compute_barrier(recording.back());
      dispatches_.record(recording.back(), i, i == 0 ? slot_start : launch.push);
    }
    if (profiler != nullptr) profiler->mark(recording.back(), dispatches_.size());
    device.full_barrier(recording.back());
    recording.back().end();
    return recording;
  }

  // Puts a step where the device will find it, and returns its slot.
  std::size_t stage(const Step& step, std::span<const float> input) {
    checker_.check(step, input);
    const std::size_t slot = context_.steps.claim_slot();
    write_step(step, samples_, static_cast<std::uint32_t>(slot * StepQueue::kMaxSampledTokens),
               host_steps_.mapped<std::uint32_t>().subspan(slot * slot_words_, slot_words_));
    if (input_ != nullptr) upload_input(input);
    return slot;
  }

  void upload_input(std::span<const float> input) {
    const int cols = plan_.value(input_->out).cols;
    const std::size_t bytes = static_cast<std::size_t>(cols) * sizeof(float);
    const std::size_t rows = input.size_bytes() / bytes;
    const std::size_t stride = row_bytes(cols, Format::f32);
    context_.device.drain();
    Uploader uploader(context_.device);
    uploader.write(dispatches_.arena(), dispatches_.range_of(input_->out).offset, rows * stride,
                   [&](std::span<std::byte> to) {
                     for (std::size_t row = 0; row < rows; ++row)
                       std::memcpy(&to[row * stride], &std::as_bytes(input)[row * bytes], bytes);
                   });
    uploader.finish();
  }

  Ticket run(const Step& step, const std::vector<vk::raii::CommandBuffer>& recording) {
    std::uint64_t done_at = 0;
    for (const auto& commands : recording) done_at = context_.device.submit(commands);
    token_count_ = static_cast<std::size_t>(step.token_count());
    output_count_ = step.outputs.size();
    return ticket_ = context_.steps.commit(done_at, samples_ ? output_count_ : 0);
  }

  Context& context_;
  Plan plan_;
  StepChecker checker_;
  const op::Input* input_;
  bool samples_;
  std::size_t slot_words_;
  Buffer host_steps_;  // [kMaxQueuedSteps, slot_words_]
  Buffer step_;
  Dispatches dispatches_;
  std::array<std::vector<vk::raii::CommandBuffer>, kMaxQueuedSteps> recordings_;

  // Of this program's latest step.
  Ticket ticket_ = 0;
  std::size_t token_count_ = 0;
  std::size_t output_count_ = 0;
};

}  // namespace

std::unique_ptr<Program> make_program(Context& context, const Plan& plan) {
  return std::make_unique<VulkanProgram>(context, plan);
}

}  // namespace scoria::vulkan
