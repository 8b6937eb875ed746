#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/backend.hpp"
#include "models/model.hpp"

namespace scoria {

// The layers [first_layer, end_layer) on one back end. The first segment also embeds, and the last has the head.
struct Segment {
  std::unique_ptr<Backend> backend;
  int first_layer = 0;
  int end_layer = 0;
  std::function<std::unique_ptr<Backend>()> reopen;  // gives another, should this one fail; may be empty
};

// Readable logits cost memory and rule out kernels that never store them. With none, the head is left out, and
// the hidden states that it would take can be read.
enum class Logits : std::uint8_t { sampled_only, readable, none };

// Runs steps of any shape through a model, building a program for each bucket when it is first needed.
class Runner {
 public:
  // Loads the weights, builds the decoding program and takes the memory for steps of the `largest` shapes, so that a
  // lack of it shows now. `by_role` is as in CacheLayout.
  Runner(Model model, std::vector<Segment> segments, Logits logits = Logits::sampled_only,
         std::vector<StepShape> largest = {}, bool by_role = false);
  Runner(Runner&&) noexcept = default;
  ~Runner();

  const Model& model() const { return model_; }
  std::string description() const;
  Platform platform() const { return segments_.front().backend->platform(); }
  Backend::MemoryUse memory_use() const;

  // False from a failure of a device until recover() has returned.
  bool healthy() const { return healthy_; }
  // Opens the devices anew and loads the model again. All that the cache held is lost.
  void recover();

  // As in Backend and Program.
  int queue_depth() const;
  Ticket submit(const Step& step);
  std::span<const TokenId> wait(Ticket ticket);
  std::vector<KernelTime> profile(const Step& step);

  // As in Backend, for the first segment. All programs are then built anew, with the winners.
  std::vector<TunedKernel> tune(const Step& step, double seconds);

  // Of the latest step: [outputs, vocabulary]. Needs Logits::readable.
  std::vector<float> read_logits(RowRange outputs = {}) { return read_result(outputs); }
  // Likewise: [tokens, width]. Needs Logits::none.
  std::vector<float> read_hidden() { return read_result({}); }

 private:
  // One segment's part of a bucket.
  struct Stage {
    std::unique_ptr<Program> program;
    ValueId result = -1;  // the next stage's input; in the last stage, the logits or hidden states that are kept
  };

  void load();
  std::vector<float> read_result(RowRange rows);
  template <typename Action>
  auto watching_health(Action action);
  StepShape shape_for(const Step& step) const;
  std::vector<Stage>& stages_for(const Step& step);
  Plan plan_for(const Segment& segment, StepShape shape) const;
  template <typename RunStage>
  void run_stages(const Step& step, RunStage run_stage);

  Model model_;
  Logits logits_;
  std::vector<StepShape> largest_;
  bool by_role_;
  std::vector<Segment> segments_;
  std::map<StepShape, std::vector<Stage>> buckets_;  // after segments_: programs must go before their back ends
  const Stage* latest_ = nullptr;
  Ticket running_ = 0;  // the latest step, until it has been waited for
  bool healthy_ = true;
};

}  // namespace scoria
