// Turns a plan's ops into launches. This file keeps the books; the lower_*.cpp files choose the kernels.
//
// In deterministic mode a step's size sets only grids and working memory. Every choice of kernel, tile or constant is
// made for Lowering::nominal_rows(), so all steps of one role run the very same pipelines.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "backends/vulkan/launch.hpp"
#include "backends/vulkan/resident.hpp"
#include "backends/vulkan/tuning.hpp"
#include "graph/kv_cache.hpp"
#include "graph/memory_plan.hpp"

namespace scoria::vulkan {

// How activations are stored. GLSL twin: convert.comp.
enum class Format : std::uint8_t { f32, f16, int8 };

// Rows are padded to whole groups.
std::uint64_t row_bytes(int cols, Format format);

// The buffers that tie a step to the host and to other steps.
struct StepBuffers {
  Range step;
  Range remembered;  // [sequences, kMaxQueuedSteps] sampled tokens
  Range results;     // the tokens that each queued step samples, for the host
};

struct Target {
  const Device& device;
  const Tuning& tuning;
  Resident& resident;
  CacheShape cache;
  Precision precision;
  bool deterministic;
  int deterministic_batch;
  StepBuffers buffers;
  bool constant_time = false;
};

struct Lowered {
  std::vector<Launch> launches;       // in the order of their stages
  std::vector<Lifetime> scratch;      // by Scratch::index
  std::map<ValueId, Scratch> values;  // all but those that go straight to a cache
};

// `first` runs before all that the plan calls for.
Lowered lower(const Plan& plan, const Target& target, Launch first);

// The input of a product.
struct Operand {
  Scratch scratch;
  Rows rows = Rows::tokens;
  int cols = 0;
  Format format = Format::f32;
  std::optional<Norm> norm;  // still to be applied
  int rows_per_token = 1;
};

// Where a layer's keys are kept, or its values.
struct CachePlace {
  Range numbers;
  std::optional<Range> scales;  // if the numbers are int8
  std::uint64_t row_bytes = 0;  // of both
};

struct Conversion {
  std::size_t from;  // a Scratch::index
  std::optional<Norm> norm;
  Format format;
  Scratch result;
};

// What the lowering of one op works with.
class Lowering {
 public:
  Lowering(const Plan& plan, const Target& target);

  const Plan& plan() const { return plan_; }
  const Target& target() const { return target_; }
  bool is_head(const op::Product& product) const { return &product == head_; }
  Tier tier() const { return target_.device.tier(); }
  int cols(ValueId value) const { return plan_.value(value).cols; }
  int capacity(Rows rows) const {
    return std::max(rows == Rows::outputs ? plan_.shape.outputs : plan_.shape.tokens, 1);
  }
  // The number of rows for which kernels and tiles are chosen, and likewise the depth.
  int nominal_rows(Rows rows) const;
  int nominal_depth() const;
  // Whether neighbouring tokens are likely to be of one sequence, as in a prompt.
  bool is_in_runs() const { return nominal_rows(Rows::tokens) > kFewTokens && !plan_.shape.decoding; }
  // Whether there are enough rows for a dense product of it to work in tiles.
  bool is_tiled(ValueId value) const {
    return nominal_rows(plan_.value(value).rows) > target_.tuning.most_matvec_tokens(tier());
  }

  // An op writes to an int8 cache as it does to any f32 value, and a launch of its own then rounds and stores the rows.
  bool has_int8_cache() const { return cache_type_for(target_.precision, target_.cache) == CacheType::q8; }
  bool goes_straight_to_cache(ValueId value) const {
    return plan_.value(value).rows == Rows::cache && !has_int8_cache();
  }
  CachePlace cache_of(ValueId value) const;

  // As the op that makes the value writes it.
  Format format_of(ValueId value) const;
  Place place_of(ValueId value);
  Operand operand(ValueId value, const std::optional<Norm>& norm);
  Scratch scratch(std::uint64_t bytes);
  Range floats(const Weight& weight) const { return target_.resident.floats(weight); }
  std::vector<Conversion>& conversions() { return conversions_; }
  // Norms that the first launch to read their result is to compute, by that result. See arrival.glsl.
  std::map<ValueId, const op::Normalize*>& arrivals() { return arrivals_; }

  // A launch that has the step bound, and works on these rows of it.
  Launch launch_over(Rows rows, std::string_view shader, std::uint32_t threads) const;
  void add(Launch launch);

  Lowered run() &&;

 private:
  void choose_formats();

  const Plan& plan_;
  const Target& target_;
  const op::Product* head_;
  std::vector<bool> is_f16_;  // by value
  std::vector<std::uint64_t> scratch_bytes_;
  std::vector<Conversion> conversions_;
  std::map<ValueId, const op::Normalize*> arrivals_;
  Lowered lowered_;
};

void lower_op(Lowering& lowering, const op::Input& op);
void lower_op(Lowering& lowering, const op::Embed& op);
void lower_op(Lowering& lowering, const op::Normalize& op);
void lower_op(Lowering& lowering, const op::Product& op);
void lower_op(Lowering& lowering, const op::AddBias& op);
void lower_op(Lowering& lowering, const op::Activate& op);
void lower_op(Lowering& lowering, const op::Scale& op);
void lower_op(Lowering& lowering, const op::SoftCap& op);
void lower_op(Lowering& lowering, const op::Columns& op);
void lower_op(Lowering& lowering, const op::Binary& op);
void lower_op(Lowering& lowering, const op::Rotate& op);
void lower_op(Lowering& lowering, const op::CacheWrite& op);
void lower_op(Lowering& lowering, const op::Attention& op);
void lower_op(Lowering& lowering, const op::Experts& op);
void lower_op(Lowering& lowering, const op::Convolve& op);
void lower_op(Lowering& lowering, const op::DeltaRule& op);
void lower_op(Lowering& lowering, const op::SelectiveScan& op);
void lower_op(Lowering& lowering, const op::SelectOutputs& op);
void lower_op(Lowering& lowering, const op::Sample& op);

// Follows the op that makes the value.
void quantize_into_cache(Lowering& lowering, ValueId value);

// Pieces that several ops share, each the host side of a GLSL include.
void set_normalized_input(Lowering& lowering, Launch& launch, const Operand& in);
void set_arrival(Lowering& lowering, Launch& launch, const op::Normalize& op, bool stores);
void set_rope(Lowering& lowering, Launch& launch, const Rope& rope);
void set_pair_output(Lowering& lowering, Launch& launch, ValueId out);
Activation kernel_activation(const Lowering& lowering, Activation wanted);
void set_subgroup_matrix(Launch& launch, const MatrixShape& matrix);

// Tiled kernels read their input many times over, so it is normalized and converted once, beforehand.
Scratch converted(Lowering& lowering, const Operand& in, Format format);

}  // namespace scoria::vulkan
