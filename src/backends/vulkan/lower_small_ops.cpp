// The ops that need no choice of kernel.
#include "backends/vulkan/lowering.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

// GLSL twin: elementwise.comp.
enum class Elementwise : std::uint8_t { add, multiply, add_bias, activate, rotate, cache_write, select_outputs };

Launch elementwise(Lowering& lowering, Elementwise kind, ValueId in, ValueId out) {
  constexpr int kThreads = 128;
  const ValueId counted = kind == Elementwise::select_outputs ? out : in;
  Launch launch = lowering.launch_over(counted, "elementwise", kThreads);
  launch.set({{"OP", kind}, {"COLS", lowering.cols(in)}, {"OUT_F16", lowering.format_of(out) == Format::f16}});
  launch.bind("In", lowering.place_of(in));
  launch.bind("Out", lowering.place_of(out));
  launch.set_grid(ceil_div(lowering.cols(in), 2 * kThreads), lowering.plan().capacity(counted));
  return launch;
}

}  // namespace

void set_normalized_input(Lowering& lowering, Launch& launch, ValueId in, const std::optional<Norm>& norm) {
  launch.set({{"COLS", lowering.cols(in)}});
  launch.bind("In", lowering.place_of(in));
  if (!norm) return;
  launch.set({{"NORM", norm->kind == Norm::Kind::rms ? 1 : 2}, {"SHIFT", norm->shift.has_value()}, {"EPS", norm->eps}});
  launch.bind("NormScale", lowering.target().resident.floats(norm->scale));
  if (norm->shift) launch.bind("NormShift", lowering.target().resident.floats(*norm->shift));
}

void set_rope(Launch& launch, const Rope& rope) {
  launch.set({{"HEAD_DIM", rope.head_dim},
              {"ROTATED_DIMS", rope.table.cols},
              {"PAIR_HALVES", rope.pairing == Rope::Pairing::halves}});
}

void add_normalize(Lowering& lowering, ValueId in, const std::optional<Norm>& norm, Format format, const Place& out) {
  Launch launch = lowering.launch_over(in, "normalize", 256);
  set_normalized_input(lowering, launch, in, norm);
  launch.set({{"FORMAT", format}});
  launch.bind("Out", out);
  launch.set_grid(lowering.plan().capacity(in));
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Input& op) {
  lowering.place_of(op.out);
}

void lower_op(Lowering& lowering, const op::Embed& op) {
  constexpr std::uint32_t kThreads = 64;
  // As a bare projection, so that a head that is tied to it finds the same copy.
  const op::Projection whole{.weight = op.table, .out = op.out};
  const Matrix& table = lowering.target().resident.matrix({&whole, 1});
  for (const Matrix::Slab& slab : table.slabs) {
    Launch launch = lowering.launch_over(op.out, "embed", kThreads);
    set_weights(launch, table, slab);
    launch.set({{"BY_POSITION", op.by == op::Embed::By::position}});
    launch.bind("Out", lowering.place_of(op.out));
    launch.set_grid(ceil_div(table.layout.groups, kThreads), lowering.plan().shape.tokens);
    lowering.add(std::move(launch));
  }
}

void lower_op(Lowering& lowering, const op::Normalize& op) {
  add_normalize(lowering, op.in, op.norm, lowering.format_of(op.out), lowering.place_of(op.out));
}

void lower_op(Lowering& lowering, const op::AddBias& op) {
  Launch launch = elementwise(lowering, Elementwise::add_bias, op.in, op.out);
  launch.bind("Other", lowering.target().resident.floats(op.bias));
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Activate& op) {
  Launch launch = elementwise(lowering, Elementwise::activate, op.in, op.out);
  launch.set({{"ACTIVATION", op.activation}});
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Binary& op) {
  const Elementwise kind = op.kind == op::Binary::Kind::add ? Elementwise::add : Elementwise::multiply;
  Launch launch = elementwise(lowering, kind, op.left, op.out);
  launch.bind("Other", lowering.place_of(op.right));
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Rotate& op) {
  Launch launch = elementwise(lowering, Elementwise::rotate, op.in, op.out);
  set_rope(launch, op.rope);
  launch.bind("Other", lowering.target().resident.floats(op.rope.table));
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::CacheWrite& op) {
  lowering.add(elementwise(lowering, Elementwise::cache_write, op.in, op.out));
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
  const Scratch peaks = lowering.scratch(rows * slices * sizeof(float));
  const auto pass = [&](std::string_view shader, std::uint32_t threads) {
    Launch launch = lowering.launch_over(op.logits, shader, threads);
    launch.set({{"VOCABULARY", vocabulary}});
    launch.bind("Scores", scores);
    launch.bind("Peaks", peaks);
    return launch;
  };

  Launch scan = pass("sample_scan", kScanThreads);
  scan.bind("Logits", lowering.place_of(op.logits));
  scan.set_grid(ceil_div(slices, kScanThreads), rows);
  lowering.add(std::move(scan));

  Launch draw = pass("sample_draw", target.tuning.sampler_threads());
  draw.bind("Remembered", target.buffers.remembered);
  draw.bind("Results", target.buffers.results);
  draw.set_grid(rows);
  lowering.add(std::move(draw));
}

}  // namespace scoria::vulkan
