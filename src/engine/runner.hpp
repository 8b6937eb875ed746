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

class Followers;

// A back end that runs a part of a model.
struct Site {
  std::unique_ptr<Backend> backend;                  // null if it is another rank's
  std::function<std::unique_ptr<Backend>()> reopen;  // gives another, should this one fail; may be empty
};

// Runs steps of any shape through a model, building programs for each bucket when it is first needed.
class Runner {
 public:
  // Loads the weights, builds the decoding programs and takes the memory for steps of the `largest` shapes, so that a
  // lack of it shows now. `sites` are those of the placement. Any `followers` have been assigned all but the first.
  Runner(StepPlanner planner, std::vector<Site> sites, std::vector<StepShape> largest = {},
         std::shared_ptr<Followers> followers = nullptr);
  Runner(Runner&&) noexcept = default;
  ~Runner();

  const Model& model() const { return planner_.model; }
  const Placement& placement() const { return planner_.placement; }
  const Backend& backend(int site = 0) const { return *sites_.at(static_cast<std::size_t>(site)).backend; }
  Platform platform(int site = 0) const;
  bool is_gpu(int site = 0) const { return !platform(site).driver.empty(); }
  std::string description() const;
  Backend::MemoryUse memory_use() const;                        // of this process's sites
  std::uint64_t weight_bytes() const { return weight_bytes_; }  // of all

  // False from a failure of a device, of an allocation or of the model's files until recover() has returned.
  bool healthy() const { return healthy_; }
  void distrust() { healthy_ = false; }
  // Opens the devices anew and loads the model again. All that the cache held is lost.
  void recover();

  // Only the back end that samples a token can stand in for it while it is pending.
  bool takes_pending_tokens() const { return sites_.size() == 1; }

  // As in Backend, but with all that the model adds, for tokens that see `depth` positions each.
  double relative_cost(int tokens, int depth = 0) const;

  // As in Backend and Program.
  int queue_depth() const;
  Ticket submit(const Step& step);
  std::span<const TokenId> wait(Ticket ticket);
  std::vector<KernelTime> profile(const Step& step);

  // As in Backend, for a model that is not split. All programs are then built anew, with the winners.
  std::vector<TunedKernel> tune(const Step& step, double seconds);

  // Of the latest step: [outputs, vocabulary]. Needs Logits::readable.
  std::vector<float> read_logits(RowRange outputs = {});
  // Likewise: [tokens, width]. Needs Logits::none, or a multi-token head.
  std::vector<float> read_hidden();

  // Runs the multi-token head, between two steps of the model, and waits. `hidden` is [tokens, width].
  struct Guesses {
    std::span<const TokenId> tokens;  // by output; valid until the next step
    std::vector<float> hidden;        // [outputs, width]
  };
  Guesses run_draft_head(const Step& step, std::span<const float> hidden);

  // For a rank that follows: runs its own stages on what earlier ones have passed, and leaves there what later ones
  // need. Returns the tokens that it sampled, if any.
  std::span<const TokenId> relay(const Step& step, Passed& passed);

 private:
  struct Stage {
    PlanPart part;                     // without its ops
    std::unique_ptr<Program> program;  // null if it is another rank's
  };

  void load();
  Backend* backend_of(const PlanPart& part) { return sites_[static_cast<std::size_t>(part.site)].backend.get(); }
  const Stage& latest_with_results() const;
  template <typename Action>
  auto watching_health(Action action);
  Stage compile(PlanPart part);
  std::vector<Stage>& stages_for(StepShape shape);
  Ticket submit_stages(const Step& step, Passed& passed);
  template <typename RunStage>
  void run_stages(const Step& step, Passed& passed, RunStage run_stage);

  StepPlanner planner_;
  std::vector<StepShape> largest_;
  std::vector<Site> sites_;
  std::shared_ptr<Followers> followers_;
  std::map<StepShape, std::vector<Stage>> buckets_;  // after sites_: programs must go before their back ends
  std::map<StepShape, Stage> head_buckets_;
  const Stage* latest_ = nullptr;  // the last of the latest step that ran in this process
  Ticket running_ = 0;             // the latest step, until it has been waited for
  std::uint64_t weight_bytes_ = 0;
  bool steps_read_files_ = false;  // a GPU has its own copy of the weights, and a CPU may not
  bool healthy_ = true;
};

}  // namespace scoria
