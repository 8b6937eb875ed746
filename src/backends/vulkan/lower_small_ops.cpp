// The ops that need no choice of kernel.
#include <bit>

#include "backends/vulkan/product_kernels.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

// GLSL twin: elementwise.comp.
enum class Elementwise : std::uint8_t {
  copy,
  add,
  multiply,
  multiply_rows,
  add_bias,
  activate,
  scale,
  soft_cap,
  rotate,
  select_outputs
};

Launch elementwise(Lowering& lowering, Elementwise kind, ValueId in, ValueId out) {
  constexpr int kThreads = 128;
  const Rows rows = lowering.plan().value(kind == Elementwise::select_outputs ? out : in).rows;
  Launch launch = lowering.launch_over(rows, "elementwise", kThreads);
  launch.set({{"OP", kind}, {"COLS", lowering.cols(out)}, {"IN_COLS", lowering.cols(in)}});
  launch.bind("In", lowering.place_of(in));
  set_pair_output(lowering, launch, out);
  launch.set_grid(ceil_div(lowering.cols(out), 2 * kThreads), lowering.capacity(rows));
  return launch;
}

void add_with_number(Lowering& lowering, Launch launch, float number) {
  launch.push.rows = std::bit_cast<std::uint32_t>(number);
  lowering.add(std::move(launch));
}

}  // namespace

void set_rope(Lowering& lowering, Launch& launch, const Rope& rope) {
  launch.set({{"HEAD_DIM", rope.head_dim},
              {"ROTATED_DIMS", rope.table.cols},
              {"PAIR_HALVES", rope.pairing == Rope::Pairing::halves}});
  launch.bind("Rotations", lowering.floats(rope.table));
}

void set_pair_output(Lowering& lowering, Launch& launch, ValueId out) {
  const Value& value = lowering.plan().value(out);
  launch.set({{"OUT_F16", lowering.format_of(out) == Format::f16},
              {"TO_CACHE", lowering.goes_straight_to_cache(out)},
              {"POOL", value.pool}});
  launch.bind("Out", lowering.place_of(out));
}

void lower_op(Lowering& lowering, const op::Input& op) {
  lowering.place_of(op.out);
}

void lower_op(Lowering& lowering, const op::Embed& op) {
  constexpr std::uint32_t kThreads = 64;
  // As a bare projection, so that a head that is tied to it finds the same copy.
  const Matrix& table = lowering.target().resident.matrix(Stack({{.weight = &op.table}}));
  for (const Matrix::Slab& slab : table.slabs) {
    Launch launch = lowering.launch_over(Rows::tokens, "embed", kThreads);
    set_weights(launch, table, slab, 1);
    launch.cost = {};
    launch.set({{"BY_POSITION", op.by == op::Embed::By::position}});
    launch.bind("Out", lowering.place_of(op.out));
    launch.set_grid(ceil_div(table.layout.groups, kThreads), lowering.plan().shape.tokens);
    lowering.add(std::move(launch));
  }
}

void lower_op(Lowering& lowering, const op::AddBias& op) {
  Launch launch = elementwise(lowering, Elementwise::add_bias, op.in, op.out);
  launch.bind("Other", lowering.floats(op.bias));
  lowering.add(std::move(launch));
}

// The tanh form is within 5e-4 of the other, which is about what f16 does to a number near 1.
Activation kernel_activation(const Lowering& lowering, Activation wanted) {
  if (wanted != Activation::erf_gelu) return wanted;
  if (lowering.target().precision == Precision::exact) {
    fail(ErrorKind::unsupported,
         "The GPU kernels have only the tanh form of GELU, and this model's is erf. Use --precision fast, or --backend "
         "cpu.");
  }
  return Activation::gelu;
}

void lower_op(Lowering& lowering, const op::Activate& op) {
  Launch launch = elementwise(lowering, Elementwise::activate, op.in, op.out);
  launch.set({{"ACTIVATION", kernel_activation(lowering, op.activation)}});
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Scale& op) {
  add_with_number(lowering, elementwise(lowering, Elementwise::scale, op.in, op.out), op.factor);
}

void lower_op(Lowering& lowering, const op::SoftCap& op) {
  add_with_number(lowering, elementwise(lowering, Elementwise::soft_cap, op.in, op.out), op.cap);
}

void lower_op(Lowering& lowering, const op::Columns& op) {
  Launch launch = elementwise(lowering, Elementwise::copy, op.in, op.out);
  launch.push.first_row = static_cast<std::uint32_t>(op.first);
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Binary& op) {
  const Elementwise kind = op.kind == op::Binary::Kind::add ? Elementwise::add
                           : lowering.cols(op.right) == 1   ? Elementwise::multiply_rows
                                                            : Elementwise::multiply;
  Launch launch = elementwise(lowering, kind, op.left, op.out);
  launch.bind("Other", lowering.place_of(op.right));
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Rotate& op) {
  Launch launch = elementwise(lowering, Elementwise::rotate, op.in, op.out);
  set_rope(lowering, launch, op.rope);
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::CacheWrite& op) {
  lowering.add(elementwise(lowering, Elementwise::copy, op.in, op.out));
}

void lower_op(Lowering& lowering, const op::SelectOutputs& op) {
  lowering.add(elementwise(lowering, Elementwise::select_outputs, op.in, op.out));
}

void lower_op(Lowering& lowering, const op::Sample& op) {
  constexpr std::uint32_t kScanThreads = 64;
  const Target& target = lowering.target();
  const int vocabulary = lowering.cols(op.logits);
  const auto slices = static_cast<std::uint64_t>(ceil_div(vocabulary, kGroupWeights));
  const auto rows = static_cast<std::uint64_t>(lowering.plan().shape.outputs);
  const Scratch scores = lowering.scratch(rows * row_bytes(vocabulary, Format::f32));
  std::optional<Scratch> peaks;
  if (!target.constant_time) peaks = lowering.scratch(rows * slices * sizeof(float));
  const auto pass = [&](std::string_view shader, std::uint32_t threads) {
    Launch launch = lowering.launch_over(lowering.plan().value(op.logits).rows, shader, threads);
    launch.set({{"VOCABULARY", vocabulary}});
    launch.bind(target.constant_time ? "Keys" : "Scores", scores);
    if (peaks) launch.bind("Peaks", *peaks);
    return launch;
  };

  Launch scan = pass(target.constant_time ? "sample_keys" : "sample_scan", kScanThreads);
  scan.bind("Logits", lowering.place_of(op.logits));
  scan.set_grid(ceil_div(slices, kScanThreads), rows);
  lowering.add(std::move(scan));

  Launch draw = pass(target.constant_time ? "sample_bisect" : "sample_draw", target.tuning.lone_workgroup_threads());
  draw.bind("Remembered", target.buffers.remembered);
  draw.bind("Results", target.buffers.results);
  draw.set_grid(rows);
  lowering.add(std::move(draw));
}

}  // namespace scoria::vulkan
