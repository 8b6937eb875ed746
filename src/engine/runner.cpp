#include "engine/runner.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "engine/buckets.hpp"
#include "graph/fusion.hpp"

namespace scoria {
namespace {

bool cover_in_order(const std::vector<Segment>& segments, int layers) {
  int next = 0;
  for (const Segment& segment : segments) {
    if (segment.first_layer != next || segment.end_layer <= next) return false;
    next = segment.end_layer;
  }
  return next == layers;
}

}  // namespace

Runner::Runner(Model model, std::vector<Segment> segments, Logits logits, std::vector<StepShape> largest, bool by_role)
    : model_(std::move(model)),
      logits_(logits),
      largest_(std::move(largest)),
      by_role_(by_role),
      segments_(std::move(segments)) {
  if (!cover_in_order(segments_, model_.config().layers)) {
    fail(ErrorKind::invalid_argument, "The segments must cover the model's {} layers in order.",
         model_.config().layers);
  }
  load();
}

void Runner::load() {
  constexpr std::array<TokenId, 1> kOneToken{};
  const Step first{.spans = {{.tokens = kOneToken}}, .outputs = {Output{}}, .generated = logits_ != Logits::none};
  for (const Segment& segment : segments_) {
    std::vector<Plan> later;
    later.reserve(largest_.size());
    for (const StepShape shape : largest_) later.push_back(plan_for(segment, shape));
    segment.backend->prepare(std::array{plan_for(segment, shape_for(first))}, later);
  }
  stages_for(first);
}

void Runner::recover() {
  running_ = 0;
  latest_ = nullptr;
  buckets_.clear();
  for (Segment& segment : segments_) {
    if (segment.reopen) segment.backend = segment.reopen();  // the old one's memory is free before the model loads
  }
  load();
  healthy_ = true;
}

template <typename Action>
auto Runner::watching_health(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::device) healthy_ = false;
    throw;
  }
}

Runner::~Runner() {
  try {
    if (running_ != 0 && healthy_ && !segments_.empty()) wait(running_);  // a program must outlive its steps
  } catch (const std::exception& error) {
    log_warning("{}", error.what());
  }
}

std::string Runner::description() const {
  std::string text;
  for (const Segment& segment : segments_) text += (text.empty() ? "" : " + ") + segment.backend->description();
  return text;
}

Backend::MemoryUse Runner::memory_use() const {
  Backend::MemoryUse total;
  for (const Segment& segment : segments_) {
    const Backend::MemoryUse use = segment.backend->memory_use();
    total.weights += use.weights;
    total.cache += use.cache;
    total.working += use.working;
  }
  return total;
}

int Runner::queue_depth() const {
  // Only the back end that samples a token can stand in for it while it is pending.
  return segments_.size() == 1 ? segments_.front().backend->queue_depth() : 1;
}

template <typename RunStage>
void Runner::run_stages(const Step& step, RunStage run_stage) {
  const std::vector<Stage>& stages = stages_for(step);
  std::vector<float> boundary;
  for (const Stage& stage : stages) {
    run_stage(*stage.program, boundary);
    if (&stage != &stages.back()) boundary = stage.program->read(stage.result);
  }
  latest_ = &stages.back();
}

Ticket Runner::submit(const Step& step) {
  Ticket ticket = 0;
  watching_health([&] {
    run_stages(step, [&](Program& program, std::span<const float> input) { ticket = program.submit(step, input); });
  });
  return running_ = ticket;
}

std::span<const TokenId> Runner::wait(Ticket ticket) {
  if (ticket == running_) running_ = 0;
  return watching_health([&] { return segments_.back().backend->wait(ticket); });
}

std::vector<KernelTime> Runner::profile(const Step& step) {
  std::vector<KernelTime> times;
  watching_health([&] {
    run_stages(step, [&](Program& program, std::span<const float> input) {
      for (KernelTime& time : program.profile(step, input)) times.push_back(std::move(time));
    });
  });
  running_ = 0;
  return times;
}

std::vector<TunedKernel> Runner::tune(const Step& step, double seconds) {
  if (running_ != 0) wait(running_);
  latest_ = nullptr;
  buckets_.clear();
  const Segment& segment = segments_.front();
  const Plan plan = plan_for(segment, shape_for(step));
  return watching_health([&] { return segment.backend->tune(plan, step, seconds); });
}

std::vector<float> Runner::read_result(RowRange rows) {
  if (latest_ == nullptr || latest_->result < 0) fail(ErrorKind::invalid_argument, "The latest step kept no logits.");
  return watching_health([&] { return latest_->program->read_rows(latest_->result, rows); });
}

StepShape Runner::shape_for(const Step& step) const {
  return (by_role_ ? bucket_by_role : bucket_for)(step, model_.context());
}

std::vector<Runner::Stage>& Runner::stages_for(const Step& step) {
  const StepShape shape = shape_for(step);
  if (const auto built = buckets_.find(shape); built != buckets_.end()) return built->second;
  std::vector<Stage> stages;
  stages.reserve(segments_.size());
  for (const Segment& segment : segments_) {
    const Plan plan = plan_for(segment, shape);
    stages.push_back(
        {.program = segment.backend->compile(plan), .result = plan.results.empty() ? -1 : plan.results[0]});
  }
  return buckets_[shape] = std::move(stages);
}

Plan Runner::plan_for(const Segment& segment, StepShape shape) const {
  Graph graph(shape);
  Tensor x = segment.first_layer == 0 ? model_.embed(graph) : input(graph, model_.config().width);
  x = model_.layers(x, segment.first_layer, segment.end_layer);

  const bool is_last = segment.end_layer >= model_.config().layers;
  if (is_last && logits_ == Logits::none) {
    graph.keep(model_.last_norm(x));
  } else if (is_last && shape.outputs > 0) {
    x = model_.head(select_outputs(x));
    sample(model_.suppress(x));
    if (logits_ == Logits::readable) graph.keep(x);
  } else if (!is_last || by_role_) {
    // For the next segment. By role, also so that the last layer is not pruned and then fused into other kernels.
    graph.keep(x);
  }
  return fuse(graph.plan());
}

}  // namespace scoria
