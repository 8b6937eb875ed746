#pragma once

#include <span>
#include <vector>

#include "backends/cpu/cache.hpp"
#include "backends/cpu/device.hpp"
#include "backends/cpu/plan_layout.hpp"

namespace scoria::cpu {

// Lays out a plan's values in a device's memory, and runs its ops there.
class Executor {
 public:
  Executor(Device& device, Plan plan);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Plan& plan() const { return plan_; }
  const PlanLayout& layout() const { return layout_; }
  const Kernels& kernels() const { return device_->team.kernels(); }
  std::span<const TokenPlace> places() const { return places_; }
  std::span<const Span> spans() const { return spans_; }
  Matrix matrix(ValueId id) const;  // with the rows of the latest step
  Matrix states(int index) const;   // a row for each slot
  Cache cache(ValueId id) const;

  // Takes a step that has been checked. It and `input` must live until its ops have run.
  void begin(const Step& step, std::span<const float> input);
  void run(std::size_t index);  // of an op

 private:
  void execute(const op::Input& op);
  void execute(const op::Embed& op);
  void execute(const op::Normalize& op);
  void execute(const op::Product& op);
  void execute(const op::AddBias& op);
  void execute(const op::Activate& op);
  void execute(const op::Scale& op);
  void execute(const op::SoftCap& op);
  void execute(const op::Columns& op);
  void execute(const op::Binary& op);
  void execute(const op::Rotate& op);
  void execute(const op::CacheWrite& op);
  void execute(const op::Attention& op);
  void execute(const op::Experts& op);
  void execute(const op::Convolve& op);
  void execute(const op::DeltaRule& op);
  void execute(const op::SelectiveScan& op);
  void execute(const op::SelectOutputs& op);
  void execute(const op::Sample& op);

  // Copies `in` to `out`, which may be a cache, calling change(row, index) on each row on the way.
  template <typename Change>
  void map_rows(Matrix in, ValueId out, const Change& change);
  Scratch working_memory() const;
  std::optional<Operand> as_groups(ValueId id) const;
  Operand operand_of(const op::Product& op);
  void finish(const op::Projection& projection, const Piece& piece, const Sums& sums) const;
  TokenId resolve(TokenId token, std::int32_t sequence, std::int32_t position) const;

  Device* device_;
  Plan plan_;
  PlanLayout layout_;

  const OpLayout* running_ = nullptr;
  std::vector<TokenPlace> places_;
  std::span<const Span> spans_;
  std::span<const Output> outputs_;
  std::span<const float> input_;
};

}  // namespace scoria::cpu
