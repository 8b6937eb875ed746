// Norms: as ops of their own, and before products.
#include <algorithm>

#include "backends/vulkan/lowering.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

constexpr int kThreads = 256;
constexpr int kHeadLanes = 16;
constexpr int kWidestInLanes = 512;   // wider runs would not fit the registers of so few threads
constexpr int kWidestArrival = 3072;  // it takes as much shared memory again as the staged input

// GLSL twin: normalize.comp.
enum class Sequel : std::uint8_t { nothing, rope, factor, residual };

void set_affine(Lowering& lowering, Launch& launch, const Norm& norm) {
  launch.set({{"SHIFT", norm.shift.has_value()}, {"EPS", norm.eps}});
  if (norm.scale) launch.bind("NormScale", lowering.floats(*norm.scale));
  if (norm.shift) launch.bind("NormShift", lowering.floats(*norm.shift));
}

void set_sequel(Lowering& lowering, Launch& launch, const op::Normalize& op) {
  if (op.rope) {
    launch.set({{"SEQUEL", Sequel::rope}});
    set_rope(lowering, launch, *op.rope);
  } else if (const std::optional<ValueId> other = op.factor ? op.factor : op.residual) {
    launch.set({{"SEQUEL", op.factor ? Sequel::factor : Sequel::residual}});
    launch.bind("Other", lowering.place_of(*other));
  }
}

bool is_plain_rms(const std::optional<Norm>& norm) {
  return norm && norm->kind == Norm::Kind::rms && norm->scale && !norm->shift && norm->head_dim == 0;
}

// Whether the product that first reads the op's result can compute it on the way.
bool can_arrive(const Lowering& lowering, const op::Normalize& op) {
  const Plan& plan = lowering.plan();
  if (lowering.nominal_rows(Rows::tokens) > 1 || lowering.cols(op.in) > kWidestArrival) return false;
  if (!op.residual || !is_plain_rms(op.norm)) return false;
  const auto reads = [&](const Op& other) { return std::ranges::count(inputs_of(other), op.out); };
  const auto first = std::ranges::find_if(plan.ops, reads);
  const auto* const product = first == plan.ops.end() ? nullptr : std::get_if<op::Product>(&*first);
  return product != nullptr && product->in == op.out && reads(*first) == 1 && is_plain_rms(product->norm);
}

}  // namespace

void set_arrival(Lowering& lowering, Launch& launch, const op::Normalize& op, bool stores) {
  launch.set({{"ARRIVES", true}, {"BRANCH_EPS", op.norm.eps}});
  launch.bind("In", lowering.place_of(op.in));
  launch.bind("Stream", lowering.place_of(op.residual.value()));
  launch.bind("BranchScale", lowering.floats(op.norm.scale.value()));
  // A launch beside the one that stores the result gets a place of its own, which nothing reads.
  const std::uint64_t bytes = lowering.capacity(Rows::tokens) * row_bytes(lowering.cols(op.out), Format::f32);
  launch.bind("NewStream", stores ? lowering.place_of(op.out) : lowering.scratch(bytes));
}

void set_normalized_input(Lowering& lowering, Launch& launch, const Operand& in) {
  launch.set({{"COLS", in.cols}});
  launch.bind("In", in.scratch);
  if (!in.norm) return;
  launch.set({{"NORM", in.norm->kind == Norm::Kind::rms ? 1 : 2}});
  set_affine(lowering, launch, *in.norm);
}

Scratch converted(Lowering& lowering, const Operand& in, Format format) {
  if (!in.norm && in.format == format && in.cols % kGroupWeights == 0) return in.scratch;
  for (const Conversion& known : lowering.conversions()) {
    if (known.from == in.scratch.index && known.norm == in.norm && known.format == format) return known.result;
  }
  const int rows = lowering.capacity(in.rows) * in.rows_per_token;
  const Scratch result = lowering.scratch(rows * row_bytes(in.cols, format));
  // With few rows, only the latency of each counts.
  const bool is_wide = lowering.nominal_rows(in.rows) <= kMaxReplySpan && in.cols > 4 * kThreads;
  Launch launch =
      lowering.launch_over(in.rows, "convert", is_wide ? lowering.target().tuning.lone_workgroup_threads() : kThreads);
  set_normalized_input(lowering, launch, in);
  launch.set({{"FORMAT", format}, {"ROWS_PER_TOKEN", in.rows_per_token}});
  launch.bind("Out", result);
  launch.set_grid(rows);
  lowering.add(std::move(launch));
  lowering.conversions().push_back({.from = in.scratch.index, .norm = in.norm, .format = format, .result = result});
  return result;
}

void lower_op(Lowering& lowering, const op::Normalize& op) {
  if (can_arrive(lowering, op)) {
    lowering.arrivals()[op.out] = &op;
    return;
  }
  const int cols = lowering.cols(op.in);
  const int width = op.norm.head_dim == 0 ? cols : op.norm.head_dim;
  const int lanes = width == cols || width > kWidestInLanes ? kThreads : kHeadLanes;
  const Rows rows = lowering.plan().value(op.in).rows;
  Launch launch = lowering.launch_over(rows, "normalize", kThreads);
  launch.set({{"COLS", cols},
              {"WIDTH", width},
              {"LANES", lanes},
              {"CENTRED", op.norm.kind == Norm::Kind::layer},
              {"SCALED", op.norm.scale.has_value()}});
  launch.bind("In", lowering.place_of(op.in));
  set_affine(lowering, launch, op.norm);
  set_sequel(lowering, launch, op);
  set_pair_output(lowering, launch, op.out);
  launch.set_grid(ceil_div(cols / width, kThreads / lanes), lowering.capacity(rows));
  lowering.add(std::move(launch));
}

}  // namespace scoria::vulkan
