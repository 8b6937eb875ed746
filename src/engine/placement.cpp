#include "engine/placement.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "engine/buckets.hpp"
#include "graph/fusion.hpp"

namespace scoria {
namespace {

constexpr int kBeforeLayers = -1;

// `layer` is the number of layers for an op of the head.
int site_of(const Op& op, int layer, const Placement& placement) {
  const auto* const embed = std::get_if<op::Embed>(&op);
  const bool is_on_host = (placement.host_layers > 0 && layer < placement.host_layers) ||
                          (std::holds_alternative<op::Experts>(op) && layer < placement.host_experts) ||
                          (embed != nullptr && embed->by == op::Embed::By::token && placement.host_embedding);
  if (is_on_host) return placement.devices();
  return static_cast<int>(std::ranges::upper_bound(placement.cuts, layer) - placement.cuts.begin());
}

}  // namespace

void check_placement(const Placement& placement, const Model& model) {
  std::vector<int> cuts{placement.host_layers};
  cuts.insert(cuts.end(), placement.cuts.begin(), placement.cuts.end());
  const auto is_possible = [&](int layer) { return std::ranges::binary_search(model.cuts(), layer); };
  if (!std::ranges::is_sorted(cuts) || !std::ranges::all_of(cuts, is_possible)) {
    fail(ErrorKind::invalid_argument,
         "The model's {} layers must be split in order, and never between two that share a cache.",
         model.config().layers);
  }
}

std::vector<PlanPart> StepPlanner::parts(StepShape shape) const {
  Graph graph(shape);
  std::vector<ValueId> starts;
  Tensor x = model.layers(model.embed(graph), 0, model.config().layers, &starts);

  const bool keeps_hidden = logits == Logits::none || model.has_draft_head();
  if (keeps_hidden) graph.keep(model.last_norm(x));
  if (logits != Logits::none && shape.outputs > 0) {
    x = model.head(select_outputs(x));
    sample(model.suppress(x));
    if (logits == Logits::readable) graph.keep(x);
  } else if (by_role && !keeps_hidden) {
    graph.keep(x);  // so that the last layer is not pruned, and then fused into other kernels
  }

  return partition(graph.plan(), [&](const Op& op) {
    const std::vector<ValueId> outputs = outputs_of(op);
    const auto next = outputs.empty() ? starts.end() : std::ranges::upper_bound(starts, outputs.front());
    return site_of(op, kBeforeLayers + static_cast<int>(next - starts.begin()), placement);
  });
}

PlanPart StepPlanner::draft_head(StepShape shape) const {
  Graph graph(shape);
  const Tensor guessed = model.draft_head(input(graph, model.config().width));
  if (shape.outputs > 0) {
    const Tensor wanted = select_outputs(guessed);
    graph.keep(wanted);
    sample(model.draft_logits(wanted));
  }
  return {.site = placement.devices() - 1, .plan = fuse(graph.plan())};
}

std::vector<std::vector<Plan>> StepPlanner::plans_by_site(const std::vector<StepShape>& shapes) const {
  std::vector<std::vector<Plan>> plans(static_cast<std::size_t>(placement.sites()));
  for (const StepShape shape : shapes) {
    std::vector<PlanPart> all = parts(shape);
    if (model.has_draft_head()) all.push_back(draft_head(shape));
    for (PlanPart& part : all) plans[static_cast<std::size_t>(part.site)].push_back(std::move(part.plan));
  }
  return plans;
}

std::vector<std::vector<Plan>> StepPlanner::plans_to_measure(std::vector<StepShape> largest) const {
  largest.push_back(first_shape());
  return plans_by_site(largest);
}

StepShape StepPlanner::shape_for(const Step& step) const {
  return (by_role ? bucket_by_role : bucket_for)(step, model.context());
}

StepShape StepPlanner::first_shape() const {
  constexpr std::array<TokenId, 1> kOneToken{};
  return shape_for({.spans = {{.tokens = kOneToken}}, .outputs = {Output{}}, .generated = logits != Logits::none});
}

}  // namespace scoria
