#include "selftest/observe.hpp"

#include <algorithm>
#include <memory>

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
  for (const Batch& batch : scenario.batches()) {
    if (programs.contains(batch.shape)) continue;
    const Plan plan = fused ? fuse(scenario.plan(batch.shape)) : scenario.plan(batch.shape);
    programs[batch.shape] = {.program = backend.compile(plan), .results = plan.results, .example = &batch};
  }
  return programs;
}

}  // namespace

Observation observe(Backend& backend, const Scenario& scenario, bool fused) {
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

  // Last, since running a step again disturbs the cache.
  for (const auto& [shape, compiled] : programs) {
    for (const KernelTime& kernel : compiled.program->profile(compiled.example->step(), compiled.example->input)) {
      if (std::ranges::find(seen.kernels, kernel.name) == seen.kernels.end()) seen.kernels.push_back(kernel.name);
    }
  }
  return seen;
}

}  // namespace scoria::selftest
