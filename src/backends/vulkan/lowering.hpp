// Turns a plan's ops into launches. This file keeps the books; the lower_*.cpp files choose the kernels.
#pragma once

#include <algorithm>
#include <vector>

#include "backends/vulkan/launch.hpp"
#include "backends/vulkan/resident.hpp"
#include "backends/vulkan/tuning.hpp"
#include "graph/memory_plan.hpp"

namespace scoria::vulkan {

// How activations are stored. GLSL twin: normalize.comp.
enum class Format : std::uint8_t { f32, f16, int8 };

// Rows are padded to whole groups.
std::uint64_t row_bytes(int cols, Format format);

// The buffers that tie a step to the host and to other steps.
struct StepBuffers {
  Range step;
  Range remembered;  // [sequences, kMaxQueuedSteps] sampled tokens
  Range results;     // the same, for the host
};

struct Target {
  const Device& device;
  const Tuning& tuning;
  Resident& resident;
  CacheShape cache;
  Precision precision;
  StepBuffers buffers;
};

struct Lowered {
  std::vector<Launch> launches;
  std::vector<Lifetime> scratch;      // by Scratch::index
  std::map<ValueId, Scratch> values;  // all but caches
};

Lowered lower(const Plan& plan, const Target& target);

// For the ops of which a plan has at most one.
template <typename Kind>
const Kind* find_op(const Plan& plan) {
  const auto found = std::ranges::find_if(plan.ops, [](const Op& op) { return std::holds_alternative<Kind>(op); });
  return found == plan.ops.end() ? nullptr : &std::get<Kind>(*found);
}

// What the lowering of one op works with.
class Lowering {
 public:
  Lowering(const Plan& plan, const Target& target);

  const Plan& plan() const { return plan_; }
  const Target& target() const { return target_; }
  Tier tier() const { return target_.device.tier(); }
  int cols(ValueId value) const { return plan_.value(value).cols; }
  // Whether there are enough rows for the kernels that work in tiles.
  bool is_tiled(ValueId value) const { return plan_.capacity(value) > kMaxMatvecTokens; }

  Format format_of(ValueId value) const;
  Place place_of(ValueId value);
  Scratch scratch(std::uint64_t bytes);

  // A launch that has the step bound, and works on the rows that `value` has.
  Launch launch_over(ValueId value, std::string_view shader, std::uint32_t threads) const;
  void add(Launch launch);

  Lowered run() &&;

 private:
  void choose_formats();

  const Plan& plan_;
  const Target& target_;
  std::vector<bool> is_f16_;  // by value
  int op_index_ = 0;
  Lowered lowered_;
};

void lower_op(Lowering& lowering, const op::Input& op);
void lower_op(Lowering& lowering, const op::Embed& op);
void lower_op(Lowering& lowering, const op::Normalize& op);
void lower_op(Lowering& lowering, const op::Product& op);
void lower_op(Lowering& lowering, const op::AddBias& op);
void lower_op(Lowering& lowering, const op::Activate& op);
void lower_op(Lowering& lowering, const op::Binary& op);
void lower_op(Lowering& lowering, const op::Rotate& op);
void lower_op(Lowering& lowering, const op::CacheWrite& op);
void lower_op(Lowering& lowering, const op::Attention& op);
void lower_op(Lowering& lowering, const op::SelectOutputs& op);
void lower_op(Lowering& lowering, const op::Sample& op);

// Pieces that several ops share, each the host side of a GLSL include.
void set_weights(Launch& launch, const Matrix& matrix, const Matrix::Slab& slab);
void set_normalized_input(Lowering& lowering, Launch& launch, ValueId in, const std::optional<Norm>& norm);
void set_rope(Launch& launch, const Rope& rope);
void set_subgroup_matrix(Launch& launch, const Capabilities& caps);
void add_normalize(Lowering& lowering, ValueId in, const std::optional<Norm>& norm, Format format, const Place& out);

}  // namespace scoria::vulkan
