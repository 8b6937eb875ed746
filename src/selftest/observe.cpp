#include "selftest/observe.hpp"

#include <memory>

#include "base/add_once.hpp"
#include "graph/fusion.hpp"

namespace scoria::selftest {
namespace {

struct Compiled {
  std::unique_ptr<Program> program;
  std::vector<ValueId> results;
  const Batch* example = nullptr;
};

std::map<StepShape, Compiled> compile_shapes(Backend& backend, const Scenario& scenario, bool fused) {
  std::map<StepShape, Compiled> programs;
  std::vector<Plan> plans;
  for (const Batch& batch : scenario.batches()) {
    if (!programs.try_emplace(batch.shape, Compiled{.example = &batch}).second) continue;
    plans.push_back(fused ? fuse(scenario.plan(batch.shape)) : scenario.plan(batch.shape));
  }
  backend.prepare(plans, {});
  for (const Plan& plan : plans) {
    Compiled& compiled = programs.at(plan.shape);
    compiled.program = backend.compile(plan);
    compiled.results = plan.results;
  }
  return programs;
}

}  // namespace

Observation observe(Backend& backend, const Scenario& scenario, bool fused, KernelNames names) {
  const std::map<StepShape, Compiled> programs = compile_shapes(backend, scenario, fused);
  Observation seen;
  std::vector<Ticket> tickets;
  std::size_t finished = 0;
  const auto finish_oldest = [&] {
    const std::span<const TokenId> tokens = backend.wait(tickets[finished]);
    seen.steps[finished++].tokens.assign(tokens.begin(), tokens.end());
  };
  for (const Batch& batch : scenario.batches()) {
    if (tickets.size() - finished == kMaxQueuedSteps) finish_oldest();
    const Compiled& compiled = programs.at(batch.shape);
    tickets.push_back(compiled.program->submit(batch.step(), batch.input));
    auto& results = seen.steps.emplace_back().results;
    for (const ValueId id : compiled.results) results[id] = compiled.program->read(id);
  }
  while (finished < tickets.size()) finish_oldest();
  if (names == KernelNames::unwanted) return seen;

  // Last, since running a step again disturbs the cache.
  for (const auto& [shape, compiled] : programs) {
    for (const KernelTime& kernel : compiled.program->profile(compiled.example->step(), compiled.example->input)) {
      add_once(seen.kernels, kernel.name);
    }
  }
  return seen;
}

}  // namespace scoria::selftest
