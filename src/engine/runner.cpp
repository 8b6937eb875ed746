#include "engine/runner.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"

namespace scoria {
namespace {

void add_to(std::vector<KernelTime>& times, const KernelTime& more) {
  const auto same = std::ranges::find(times, more.name, &KernelTime::name);
  if (same == times.end()) return times.push_back(more);
  same->calls += more.calls;
  same->seconds += more.seconds;
  same->bytes += more.bytes;
  same->flops += more.flops;
}

}  // namespace

Runner::Runner(StepPlanner planner, std::vector<Site> sites, std::vector<StepShape> largest)
    : planner_(std::move(planner)), largest_(std::move(largest)), sites_(std::move(sites)) {
  check_placement(placement(), model());
  load();
}

void Runner::load() {
  const auto soon = planner_.plans_by_site({planner_.first_shape()});
  const auto later = planner_.plans_by_site(largest_);
  for (std::size_t site = 0; site < soon.size(); ++site) sites_.at(site).backend->prepare(soon[site], later[site]);
  stages_for(planner_.first_shape());
}

void Runner::recover() {
  running_ = 0;
  latest_ = nullptr;
  buckets_.clear();
  for (Site& site : sites_) {
    if (site.reopen) site.backend = site.reopen();  // the old one's memory is free before the model loads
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
    if (running_ != 0 && healthy_ && !sites_.empty()) wait(running_);  // a program must outlive its steps
  } catch (const std::exception& error) {
    log_warning("{}", error.what());
  }
}

std::string Runner::description() const {
  std::string text;
  for (const Site& site : sites_) text += (text.empty() ? "" : " + ") + site.backend->description();
  return text;
}

Backend::MemoryUse Runner::memory_use() const {
  Backend::MemoryUse total;
  for (const Site& site : sites_) {
    const Backend::MemoryUse use = site.backend->memory_use();
    total.weights += use.weights;
    total.cache += use.cache;
    total.working += use.working;
  }
  return total;
}

int Runner::queue_depth() const {
  // Only the back end that samples a token can stand in for it while it is pending.
  return sites_.size() == 1 ? backend().queue_depth() : 1;
}

template <typename RunStage>
void Runner::run_stages(const Step& step, RunStage run_stage) {
  const std::vector<Stage>& stages = stages_for(planner_.shape_for(step));
  std::map<ValueId, std::vector<float>> passed;
  for (const Stage& stage : stages) {
    run_stage(*stage.program, gather_imports(stage.part, step.token_count(), passed));
    if (&stage == &stages.back()) break;
    for (const ValueId id : stage.part.plan.results) passed[id] = stage.program->read(id);
    for (const ValueId id : stage.part.last_uses) passed.erase(id);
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
  if (latest_ == nullptr) fail(ErrorKind::invalid_argument, "There is no step to wait for.");
  return watching_health([&] { return backend_of(latest_->part).wait(ticket); });
}

std::vector<KernelTime> Runner::profile(const Step& step) {
  std::vector<KernelTime> times;
  watching_health([&] {
    run_stages(step, [&](Program& program, std::span<const float> input) {
      for (const KernelTime& time : program.profile(step, input)) add_to(times, time);
    });
  });
  running_ = 0;
  return times;
}

std::vector<TunedKernel> Runner::tune(const Step& step, double seconds) {
  if (sites_.size() > 1) {
    fail(ErrorKind::unsupported, "Tuning needs the whole model on one GPU. Use a smaller one, or a shorter --context.");
  }
  if (running_ != 0) wait(running_);
  latest_ = nullptr;
  buckets_.clear();
  const PlanPart whole = planner_.parts(planner_.shape_for(step)).front();
  return watching_health([&] { return backend_of(whole).tune(whole.plan, step, seconds); });
}

std::vector<float> Runner::read_result(RowRange rows) {
  if (latest_ == nullptr || latest_->part.plan.results.empty()) {
    fail(ErrorKind::invalid_argument, "The latest step kept no logits.");
  }
  return watching_health([&] { return latest_->program->read_rows(latest_->part.plan.results.back(), rows); });
}

std::vector<Runner::Stage>& Runner::stages_for(StepShape shape) {
  if (const auto built = buckets_.find(shape); built != buckets_.end()) return built->second;
  std::vector<Stage> stages;
  for (PlanPart& part : planner_.parts(shape)) {
    std::unique_ptr<Program> program = backend_of(part).compile(part.plan);
    part.plan.ops = {};
    stages.push_back({std::move(part), std::move(program)});
  }
  return buckets_[shape] = std::move(stages);
}

}  // namespace scoria
