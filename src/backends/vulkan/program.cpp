// A program replays command buffers that were recorded once. All that varies reaches it as words in host memory.
// Only a step that is too much for one submission is recorded anew, in pieces.
#include "backends/vulkan/program.hpp"

#include <algorithm>

#include "backends/vulkan/dispatches.hpp"
#include "backends/vulkan/exchange.hpp"
#include "backends/vulkan/profile.hpp"
#include "backends/vulkan/step_cost.hpp"
#include "backends/vulkan/step_words.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "graph/check_step.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kBeginThreads = 64;
constexpr std::size_t kVectorWords = 4;

bool attends_both_ways(const Plan& plan) {
  return std::ranges::any_of(plan.ops, [](const Op& op) {
    const auto* attention = std::get_if<op::Attention>(&op);
    return attention != nullptr && attention->bidirectional;
  });
}

class VulkanProgram final : public Program {
 public:
  VulkanProgram(Context& context, const Plan& plan)
      : context_(context),
        plan_(plan),
        checker_(plan, context.cache),
        samples_(plan_.find<op::Sample>() != nullptr),
        has_twin_(attends_both_ways(plan)),
        slot_words_((has_twin_ ? 2 : 1) * round_up(max_step_words(plan.shape, context.cache.sequences, samples_),
                                                   kBeginThreads * kVectorWords)),
        host_steps_(context.device, Memory::host, kMaxQueuedSteps * slot_words_ * sizeof(std::uint32_t),
                    "queued steps"),
        step_(context.device, Memory::device, slot_words_ * sizeof(std::uint32_t), "a step"),
        dispatches_(context, lower_and_load()),
        exchange_(context.device, plan_, dispatches_),
        costs_(summed_costs(dispatches_.launches())) {
    attach();
  }

  VulkanProgram(const VulkanProgram&) = delete;
  VulkanProgram& operator=(const VulkanProgram&) = delete;
  ~VulkanProgram() override { context_.device.drain(); }

  Ticket submit(const Step& step, std::span<const float> input) override {
    return guarded([&] { return commit(step, run(step, stage(step, input))); });
  }

  std::vector<float> read_rows(ValueId result, RowRange wanted) override {
    if (std::ranges::find(plan_.results, result) == plan_.results.end() || ticket_ == 0 ||
        ticket_ != context_.steps.latest() || !dispatches_.is_attached()) {
      fail(ErrorKind::invalid_argument, "Value {} is not a result of the latest step. Keep it, and read it sooner.",
           result);
    }
    wanted = wanted.within(plan_.value(result).rows == Rows::outputs ? output_count_ : token_count_);
    return guarded([&] {
      context_.steps.wait(ticket_);
      return exchange_.read(result, wanted);
    });
  }

  std::vector<KernelTime> profile(const Step& step, std::span<const float> input) override {
    return guarded([&] {
      const std::size_t slot = stage(step, input);
      Profiler profiler(context_.device, end().dispatch);
      context_.steps.wait(commit(step, run_in_pieces(step, slot, &profiler)));
      return profiler.times(dispatches_.launches(), step);
    });
  }

 private:
  Lowered lower_and_load() {
    if (samples_ && plan_.shape.outputs > StepQueue::kMaxSampledTokens) {
      fail(ErrorKind::invalid_argument, "A step can sample {} tokens, not {}. Use smaller batches.",
           StepQueue::kMaxSampledTokens, plan_.shape.outputs);
    }
    Lowered lowered;
    context_.resident.all_or_nothing([&] {
      lowered = lower_step(context_, context_.resident, context_.cache, plan_, step_.range(), host_steps_.range());
    });
    return lowered;
  }

  Cursor end() const { return {.dispatch = dispatches_.launches().size()}; }

  // Again whenever another program has made the workspace grow, for which the device was idle.
  void attach() {
    recordings_.clear();
    dispatches_.attach();
    for (std::size_t slot = 0; slot < kMaxQueuedSteps; ++slot) recordings_.push_back(record(slot, {}, end(), nullptr));
  }

  vk::raii::CommandBuffer record(std::size_t slot, Cursor from, Cursor to, const Profiler* profiler) const {
    Device& device = context_.device;
    const PushConstants slot_start{.first_row = static_cast<std::uint32_t>(slot * slot_words_ / kVectorWords)};
    vk::raii::CommandBuffer commands = device.begin_commands();
    if (from == Cursor{}) exchange_.record_arrival(commands);
    for (Cursor at = from; at < to; at = {.dispatch = at.dispatch + 1}) {
      const std::size_t i = at.dispatch;
      if (profiler != nullptr && at.workgroup == 0) profiler->mark(commands, i);
      if (at == from || profiler != nullptr || dispatches_.needs_barrier(i)) device.compute_barrier(commands);
      dispatches_.record(commands, at, i == to.dispatch ? to.workgroup : dispatches_.workgroups(i),
                         i == 0 ? slot_start : dispatches_.launches()[i].push);
    }
    if (to == end()) {
      if (profiler != nullptr) profiler->mark(commands, to.dispatch);
      device.full_barrier(commands);
      exchange_.record_departure(commands);
    }
    commands.end();
    return commands;
  }

  // Puts a step where the device will find it, and returns its slot.
  std::size_t stage(const Step& step, std::span<const float> input) {
    checker_.check(step, input);
    if (!dispatches_.is_attached() || recordings_.size() < kMaxQueuedSteps) attach();
    const std::size_t slot = context_.steps.claim_slot();
    const std::span<std::uint32_t> words = host_steps_.mapped<std::uint32_t>().subspan(slot * slot_words_, slot_words_);
    write_step(step, samples_, static_cast<std::uint32_t>(slot * StepQueue::kMaxSampledTokens), words);
    if (has_twin_) add_twin_at_span_ends(step, words);
    if (!input.empty()) {
      if (const Ticket latest = context_.steps.latest(); latest > 0) context_.steps.wait(latest);
      exchange_.write(input);
    }
    return slot;
  }

  // Both return the point on the device's timeline at which the step is done.
  std::uint64_t run(const Step& step, std::size_t slot) {
    double work = 0;
    for (const Cost& cost : costs_) work += effort_of(cost, step).work();
    if (work > context_.queue.budget()) return run_in_pieces(step, slot, nullptr);
    // Timestamps would slow decoding, whose rate says little about prefill's.
    const bool decodes = plan_.shape.tokens <= kFewTokens || plan_.shape.decoding;
    return decodes ? context_.device.submit(recordings_[slot]) : context_.queue.replay(recordings_[slot], work);
  }

  std::uint64_t run_in_pieces(const Step& step, std::size_t slot, const Profiler* profiler) {
    std::vector<DispatchLoad> loads;
    for (const Launch& launch : dispatches_.launches()) {
      loads.push_back(
          {.work = effort_of(launch.cost, step).work(), .workgroups = dispatches_.workgroups(loads.size())});
    }
    std::uint64_t done_at = 0;
    try {
      for (Cursor at; at < end();) {
        const Piece piece = next_piece(loads, at, context_.queue.budget(), context_.device.caps().cores);
        done_at = context_.queue.submit_once(record(slot, at, piece.end, profiler), piece.work);
        at = piece.end;
      }
    } catch (...) {
      context_.device.drain();  // earlier pieces still use the profiler, and the slot that the next step will take
      throw;
    }
    return done_at;
  }

  Ticket commit(const Step& step, std::uint64_t done_at) {
    token_count_ = static_cast<std::size_t>(step.token_count());
    output_count_ = step.outputs.size();
    return ticket_ = context_.steps.commit(done_at, samples_ ? output_count_ : 0);
  }

  Context& context_;
  Plan plan_;
  StepChecker checker_;
  bool samples_;
  bool has_twin_;  // in the second half of each slot
  std::size_t slot_words_;
  Buffer host_steps_;  // [kMaxQueuedSteps, slot_words_]
  Buffer step_;
  Dispatches dispatches_;
  Exchange exchange_;
  std::vector<Cost> costs_;
  std::vector<vk::raii::CommandBuffer> recordings_;  // by slot

  // Of this program's latest step.
  Ticket ticket_ = 0;
  std::size_t token_count_ = 0;
  std::size_t output_count_ = 0;
};

}  // namespace

Lowered lower_step(Context& context, Resident& resident, const CacheShape& cache, const Plan& plan, Range step,
                   Range host_steps) {
  const Target target{
      .device = context.device,
      .tuning = context.tuning,
      .resident = resident,
      .cache = cache,
      .precision = context.precision,
      .deterministic = context.deterministic,
      .deterministic_batch = context.deterministic_batch,
      .buffers = {.step = step, .remembered = context.remembered.range(), .results = context.steps.results()},
      .constant_time = context.constant_time,
  };
  Launch begin("begin_step", kBeginThreads);
  begin.bind("Step", step);
  begin.bind("HostSteps", host_steps);
  begin.bind("Remembered", context.remembered.range());
  return lower(plan, target, begin);
}

std::unique_ptr<Program> make_program(Context& context, const Plan& plan) {
  return std::make_unique<VulkanProgram>(context, plan);
}

}  // namespace scoria::vulkan
