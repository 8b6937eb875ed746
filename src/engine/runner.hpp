#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/placement.hpp"
#include "graph/backend.hpp"

namespace scoria {

// A back end that runs a part of a model.
struct Site {
  std::unique_ptr<Backend> backend;
  std::function<std::unique_ptr<Backend>()> reopen;  // gives another, should this one fail; may be empty
};

// Runs steps of any shape through a model, building programs for each bucket when it is first needed.
class Runner {
 public:
  // Loads the weights, builds the decoding programs and takes the memory for steps of the `largest` shapes, so that a
  // lack of it shows now. `sites` are those of the placement.
  Runner(StepPlanner planner, std::vector<Site> sites, std::vector<StepShape> largest = {});
  Runner(Runner&&) noexcept = default;
  ~Runner();

  const Model& model() const { return planner_.model; }
  const Placement& placement() const { return planner_.placement; }
  const Backend& backend(int site = 0) const { return *sites_.at(static_cast<std::size_t>(site)).backend; }
  std::string description() const;
  Backend::MemoryUse memory_use() const;  // of all sites

  // False from a failure of a device until recover() has returned.
  bool healthy() const { return healthy_; }
  // Opens the devices anew and loads the model again. All that the cache held is lost.
  void recover();

  // As in Backend and Program.
  int queue_depth() const;
  Ticket submit(const Step& step);
  std::span<const TokenId> wait(Ticket ticket);
  std::vector<KernelTime> profile(const Step& step);

  // As in Backend, for a model that is not split. All programs are then built anew, with the winners.
  std::vector<TunedKernel> tune(const Step& step, double seconds);

  // Of the latest step: [outputs, vocabulary]. Needs Logits::readable.
  std::vector<float> read_logits(RowRange outputs = {}) { return read_result(outputs); }
  // Likewise: [tokens, width]. Needs Logits::none.
  std::vector<float> read_hidden() { return read_result({}); }

 private:
  struct Stage {
    PlanPart part;  // without its ops
    std::unique_ptr<Program> program;
  };

  void load();
  Backend& backend_of(const PlanPart& part) { return *sites_[static_cast<std::size_t>(part.site)].backend; }
  std::vector<float> read_result(RowRange rows);
  template <typename Action>
  auto watching_health(Action action);
  std::vector<Stage>& stages_for(StepShape shape);
  template <typename RunStage>
  void run_stages(const Step& step, RunStage run_stage);

  StepPlanner planner_;
  std::vector<StepShape> largest_;
  std::vector<Site> sites_;
  std::map<StepShape, std::vector<Stage>> buckets_;  // after sites_: programs must go before their back ends
  const Stage* latest_ = nullptr;                    // the last of the latest step
  Ticket running_ = 0;                               // the latest step, until it has been waited for
  bool healthy_ = true;
};

}  // namespace scoria
