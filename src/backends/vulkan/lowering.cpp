#include "backends/vulkan/lowering.hpp"

#include <algorithm>
#include <limits>

#include "backends/vulkan/schedule.hpp"
#include "base/math.hpp"
#include "graph/data_flow.hpp"

namespace scoria::vulkan {
namespace {

// Longer prompts lose a little to sums that are split for this many tokens, and shorter ones to tiles this wide.
constexpr int kNominalPromptTokens = 512;

bool writes_only_f32(const Op& op) {
  return std::holds_alternative<op::Input>(op) || std::holds_alternative<op::Embed>(op) ||
         std::holds_alternative<op::Experts>(op) || is_recurrent(op);
}

}  // namespace

std::uint64_t row_bytes(int cols, Format format) {
  constexpr std::array<std::uint64_t, 3> kGroupBytes{128, 64, 48};
  return static_cast<std::uint64_t>(ceil_div(cols, kGroupWeights)) * kGroupBytes.at(static_cast<std::size_t>(format));
}

Lowered lower(const Plan& plan, const Target& target, Launch first) {
  Lowering lowering(plan, target);
  lowering.add(std::move(first));
  return std::move(lowering).run();
}

Lowering::Lowering(const Plan& plan, const Target& target)
    : plan_(plan), target_(target), head_(find_head(plan)), is_f16_(plan.values.size(), false) {
  choose_formats();
}

int Lowering::nominal_rows(Rows rows) const {
  if (!target_.deterministic) return capacity(rows);
  if (plan_.shape.decoding) return target_.deterministic_batch;
  return rows == Rows::outputs ? 1 : kNominalPromptTokens;
}

// It must not follow the context either.
int Lowering::nominal_depth() const {
  constexpr int kAnyDepth = std::numeric_limits<int>::max();
  if (!target_.deterministic) return plan_.shape.depth;
  return plan_.shape.decoding && plan_.shape.depth <= kShortDepth ? kShortDepth : kAnyDepth;
}

// A value that only a product on matrix units reads is written as f16 at once, which saves converting it.
void Lowering::choose_formats() {
  if (tier() < Tier::coopmat) return;
  const std::vector<int> readers = count_readers(plan_);
  std::vector<bool> must_be_f32(plan_.values.size());
  for (const Op& op : plan_.ops) {
    if (writes_only_f32(op)) must_be_f32[outputs_of(op).front()] = true;
  }
  for (const Op& op : plan_.ops) {
    const auto* const product = std::get_if<op::Product>(&op);
    if (product == nullptr || product->norm) continue;
    const ValueId in = product->in;
    is_f16_[in] = is_tiled(in) && readers[in] == 1 && !must_be_f32[in] && cols(in) % kGroupWeights == 0;
  }
}

// In one buffer, all scales follow all codes. GLSL twin: int8_cache.glsl.
CachePlace Lowering::cache_of(ValueId value) const {
  const Value& shape = plan_.value(value);
  const std::uint64_t rows = static_cast<std::uint64_t>(std::max(target_.cache.pages[shape.pool], 1)) * kPageTokens;
  const auto runs = static_cast<std::uint64_t>(ceil_div(shape.cols, kGroupWeights));
  const std::uint64_t bytes_per_row =
      has_int8_cache() ? runs * (kGroupWeights + sizeof(float)) : row_bytes(shape.cols, format_of(value));
  const Range whole = target_.resident.cache(Resident::Cache::pages, shape.cache_index, rows * bytes_per_row);
  if (!has_int8_cache()) return {.numbers = whole, .row_bytes = bytes_per_row};
  const std::uint64_t code_bytes = rows * runs * kGroupWeights;  // a page's are a multiple of any binding's alignment
  return {
      .numbers = {.buffer = whole.buffer, .offset = whole.offset, .bytes = code_bytes},
      .scales = Range{.buffer = whole.buffer, .offset = whole.offset + code_bytes, .bytes = whole.bytes - code_bytes},
      .row_bytes = bytes_per_row};
}

Format Lowering::format_of(ValueId value) const {
  const bool is_cache = goes_straight_to_cache(value);
  const bool halved = is_cache ? target_.precision == Precision::fast : is_f16_[static_cast<std::size_t>(value)];
  return halved ? Format::f16 : Format::f32;
}

Place Lowering::place_of(ValueId value) {
  if (goes_straight_to_cache(value)) return cache_of(value).numbers;
  if (const auto known = lowered_.values.find(value); known != lowered_.values.end()) return known->second;
  return lowered_.values[value] = scratch(capacity(plan_.value(value).rows) * row_bytes(cols(value), format_of(value)));
}

Operand Lowering::operand(ValueId value, const std::optional<Norm>& norm) {
  return {.scratch = std::get<Scratch>(place_of(value)),
          .rows = plan_.value(value).rows,
          .cols = cols(value),
          .format = format_of(value),
          .norm = norm};
}

Scratch Lowering::scratch(std::uint64_t bytes) {
  check_binding(target_.device, bytes, "a step's working memory");
  scratch_bytes_.push_back(bytes);
  return {scratch_bytes_.size() - 1};
}

Launch Lowering::launch_over(Rows rows, std::string_view shader, std::uint32_t threads) const {
  Launch launch(shader, threads);
  launch.bind("Step", target_.buffers.step);
  launch.cost.rows = rows;
  launch.set({{"PER_OUTPUT", launch.cost.rows == Rows::outputs}});
  return launch;
}

void Lowering::add(Launch launch) {
  if (target_.tuning.in_trial() && !launch.choice.empty()) launch.label = launch.choice;
  const int keys = launch.cost.flops_per_key > 0 ? plan_.shape.depth : 0;
  launch.kernel.unrolled = target_.tuning.unrolls(launch.cost.weight_bytes, static_cast<std::uint64_t>(keys));
  for (const auto& [binding, written] : launch.kernel.shader->writes()) {
    if (launch.places.contains(binding)) continue;
    // Vulkan wants something there. An output needs bytes of its own, or it would seem to race with other launches.
    launch.places[binding] = written ? Place(scratch(16)) : Place(target_.buffers.step);
  }
  lowered_.launches.push_back(std::move(launch));
}

Lowered Lowering::run() && {
  for (const Op& op : plan_.ops) {
    std::visit([this](const auto& specific) { lower_op(*this, specific); }, op);
    for (const ValueId out : outputs_of(op)) {
      if (has_int8_cache() && plan_.value(out).rows == Rows::cache) quantize_into_cache(*this, out);
    }
  }
  schedule(lowered_.launches);
  lowered_.scratch = lifetimes_of(scratch_bytes_, lowered_.launches);
  // The host writes the input before any launch runs, and reads the results after all.
  const auto lifetime_of = [&](ValueId value) -> Lifetime& {
    return lowered_.scratch[lowered_.values.at(value).index];
  };
  if (const auto* const input = plan_.find<op::Input>()) lifetime_of(input->out).first = 0;
  for (const ValueId result : plan_.results) lifetime_of(result).last = lowered_.launches.back().stage;
  return std::move(lowered_);
}

}  // namespace scoria::vulkan
