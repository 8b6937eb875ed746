#pragma once

#include <span>
#include <vector>

#include "backends/cpu/device.hpp"
#include "backends/cpu/matrix.hpp"
#include "backends/cpu/token_place.hpp"

namespace scoria::cpu {

// Lays out a plan's values in a device's memory, and runs its ops there.
class Executor {
 public:
  Executor(Device& device, Plan plan);

  const Plan& plan() const { return plan_; }
  std::span<const TokenPlace> places() const { return places_; }
  std::span<const Span> spans() const { return spans_; }
  Matrix matrix(ValueId id) const;  // with the rows of the latest step
  Matrix states(int index) const;   // a row for each slot

  // Takes a step that has been checked. It and `input` must live until its ops have run.
  void begin(const Step& step, std::span<const float> input);
  void run(const Op& op);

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

  // Where a token's row of a value lies, in a cache too.
  std::span<float> destination(ValueId id, std::int64_t index) const;

  // Copies `in` to `out`, calling change(row, index) on each new row.
  template <typename Change>
  void map_rows(Matrix in, ValueId out, const Change& change);
  Matrix operand(ValueId in, const std::optional<Norm>& norm);
  void project(Matrix x, const op::Projection& projection);
  TokenId resolve(TokenId token, std::int32_t sequence, std::int32_t position) const;

  Device* device_;
  Plan plan_;
  std::vector<std::size_t> offsets_;  // of each value in the arena, in floats
  std::size_t arena_bytes_ = 0;

  std::vector<TokenPlace> places_;
  std::span<const Span> spans_;
  std::span<const Output> outputs_;
  std::span<const float> input_;
};

}  // namespace scoria::cpu
