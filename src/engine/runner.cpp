#include "engine/runner.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "engine/ranks/followers.hpp"
#include "graph/kernel_times.hpp"

namespace scoria {
namespace {

// Each further token of a step reads more experts. In steps of one token, as for Qwen3 30B-A3B on an H100.
constexpr double kExpertsCostPerToken = 0.13;
// Each token attends by itself. A number of the cache takes as long as this many bytes of weights.
constexpr double kCacheCostInBytes = 2.5;

}  // namespace

Runner::Runner(StepPlanner planner, std::vector<Site> sites, std::vector<StepShape> largest,
               std::shared_ptr<Followers> followers)
    : planner_(std::move(planner)),
      largest_(std::move(largest)),
      sites_(std::move(sites)),
      followers_(std::move(followers)) {
  check_placement(placement(), model());
  load();
}

void Runner::load() {
  if (followers_) followers_->start_loading();
  const auto soon = planner_.plans_by_site({planner_.first_shape()});
  const auto later = planner_.plans_by_site(largest_);
  for (std::size_t site = 0; site < soon.size(); ++site) {
    if (!sites_.at(site).backend) continue;
    sites_[site].backend->prepare(soon[site], later[site]);
    steps_read_files_ = steps_read_files_ || !is_gpu(static_cast<int>(site));
  }
  stages_for(planner_.first_shape());
  weight_bytes_ = memory_use().weights;
  if (!followers_) return;
  for (const Followers::Loaded& rank : followers_->finish_loading()) weight_bytes_ += rank.weight_bytes;
}

void Runner::recover() {
  model().files().check();
  running_ = 0;
  latest_ = nullptr;
  buckets_.clear();
  head_buckets_.clear();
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
    if (error.kind() != ErrorKind::invalid_argument) healthy_ = false;  // such a step is refused before it runs
    throw;
  } catch (...) {
    healthy_ = false;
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

Platform Runner::platform(int site) const {
  return followers_ && site > 0 ? followers_->loaded().at(site - 1).platform : backend(site).platform();
}

std::string Runner::description() const {
  std::string text = backend().description();
  for (int site = 1; site < placement().sites(); ++site) {
    text += " + " + (followers_ ? followers_->loaded().at(site - 1).description : backend(site).description());
  }
  return text;
}

Backend::MemoryUse Runner::memory_use() const {
  Backend::MemoryUse total;
  for (const Site& site : sites_) {
    if (!site.backend) continue;
    const Backend::MemoryUse use = site.backend->memory_use();
    total.weights += use.weights;
    total.cache += use.cache;
    total.working += use.working;
  }
  return total;
}

int Runner::queue_depth() const {
  if (followers_) return followers_->lanes();
  return takes_pending_tokens() && !model().has_draft_head() ? backend().queue_depth() : 1;
}

// Layers or experts on the host set the pace.
double Runner::relative_cost(int tokens, int depth) const {
  const bool computes_on_host = placement().host_layers > 0 || placement().host_experts > 0;
  const double dense = backend(computes_on_host ? placement().devices() : 0).relative_cost(tokens);
  const double experts = model().has_experts() ? kExpertsCostPerToken * (tokens - 1) : 0;
  const CacheNeeds needs = model().cache_needs();
  const double cached = 1.0 * needs.cols.whole * depth + 1.0 * needs.cols.window * std::min(depth, needs.window);
  const double attention = weight_bytes_ == 0 ? 0 : kCacheCostInBytes * cached / static_cast<double>(weight_bytes_);
  return dense + experts + attention * tokens;
}

template <typename RunStage>
void Runner::run_stages(const Step& step, Passed& passed, RunStage run_stage) {
  latest_ = nullptr;
  const std::vector<Stage>& stages = stages_for(planner_.shape_for(step));
  for (const Stage& stage : stages) {
    if (!stage.program) continue;
    run_stage(*stage.program, gather_imports(stage.part, step.token_count(), passed));
    latest_ = &stage;
    for (const ValueId id : stage.part.last_uses) passed.erase(id);
    if (&stage == &stages.back()) break;
    for (const ValueId id : stage.part.plan.results) passed[id] = stage.program->read(id);
  }
  if (steps_read_files_) model().files().check();
}

Ticket Runner::submit_stages(const Step& step, Passed& passed) {
  Ticket ticket = 0;
  run_stages(step, passed,
             [&](Program& program, std::span<const float> input) { ticket = program.submit(step, input); });
  return ticket;
}

Ticket Runner::submit(const Step& step) {
  return running_ = watching_health([&] {
           Passed passed;
           const Ticket ticket = submit_stages(step, passed);
           return followers_ ? followers_->submit(step, passed) : ticket;
         });
}

std::span<const TokenId> Runner::relay(const Step& step, Passed& passed) {
  const Ticket ticket = submit_stages(step, passed);
  return ticket == 0 ? std::span<const TokenId>() : wait(ticket);
}

std::span<const TokenId> Runner::wait(Ticket ticket) {
  if (ticket == running_) running_ = 0;
  if (followers_) return watching_health([&] { return followers_->wait(ticket); });
  if (latest_ == nullptr) fail(ErrorKind::invalid_argument, "There is no step to wait for.");
  return watching_health([&] { return backend_of(latest_->part)->wait(ticket); });
}

Runner::Guesses Runner::run_draft_head(const Step& step, std::span<const float> hidden) {
  return watching_health([&] {
    const StepShape shape = planner_.shape_for(step);
    auto built = head_buckets_.find(shape);
    if (built == head_buckets_.end()) built = head_buckets_.emplace(shape, compile(planner_.draft_head(shape))).first;
    const auto& [part, program] = built->second;
    Guesses guesses{.tokens = backend_of(part)->wait(program->submit(step, hidden))};
    if (!step.outputs.empty()) guesses.hidden = program->read(part.plan.results.front());
    return guesses;
  });
}

std::vector<KernelTime> Runner::profile(const Step& step) {
  std::vector<KernelTime> times;
  watching_health([&] {
    Passed passed;
    run_stages(step, passed, [&](Program& program, std::span<const float> input) {
      for (const KernelTime& time : program.profile(step, input)) add_to_profile(times, time);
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
  return watching_health([&] { return backend_of(whole)->tune(whole.plan, step, seconds); });
}

const Runner::Stage& Runner::latest_with_results() const {
  if (latest_ == nullptr || latest_->part.plan.results.empty()) {
    fail(ErrorKind::invalid_argument, "The latest step kept no logits.");
  }
  return *latest_;
}

std::vector<float> Runner::read_logits(RowRange outputs) {
  if (followers_) return watching_health([&] { return followers_->read_logits(outputs); });
  const Stage& stage = latest_with_results();
  return watching_health([&] { return stage.program->read_rows(stage.part.plan.results.back(), outputs); });
}

std::vector<float> Runner::read_hidden() {
  const Stage& stage = latest_with_results();
  return watching_health([&] { return stage.program->read(stage.part.plan.results.front()); });
}

Runner::Stage Runner::compile(PlanPart part) {
  Backend* backend = backend_of(part);
  std::unique_ptr<Program> program = backend != nullptr ? backend->compile(part.plan) : nullptr;
  model().files().check();
  part.plan.ops = {};
  return {std::move(part), std::move(program)};
}

std::vector<Runner::Stage>& Runner::stages_for(StepShape shape) {
  if (const auto built = buckets_.find(shape); built != buckets_.end()) return built->second;
  std::vector<Stage> stages;
  for (PlanPart& part : planner_.parts(shape)) stages.push_back(compile(std::move(part)));
  release_free_memory();  // a driver's compiler leaves some in the heap of each thread, anew after every recovery
  return buckets_[shape] = std::move(stages);
}

}  // namespace scoria
