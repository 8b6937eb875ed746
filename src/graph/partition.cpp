#include "graph/partition.hpp"

#include <algorithm>
#include <utility>

#include "base/add_once.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "graph/fusion.hpp"

namespace scoria {
namespace {

// Each import starts where a kernel can read it.
int padded_cols(const Plan& plan, ValueId value) {
  return round_up(plan.value(value).cols, kWidthMultiple);
}

std::vector<PlanPart> cut_between_sites(Plan plan, const std::function<int(const Op&)>& site_of) {
  // A lookup needs no other op, so those of the first site need not interrupt the second.
  const int first_site = site_of(plan.ops.front());
  const auto is_early = [&](const Op& op) {
    return std::holds_alternative<op::Embed>(op) && site_of(op) == first_site;
  };
  const auto first_away = std::ranges::find_if(plan.ops, [&](const Op& op) { return site_of(op) != first_site; });
  std::stable_partition(first_away, plan.ops.end(), is_early);

  std::vector<PlanPart> parts;
  for (Op& op : plan.ops) {
    if (const int site = site_of(op); parts.empty() || parts.back().site != site) {
      parts.push_back({.site = site, .plan = {.shape = plan.shape, .values = plan.values}});
    }
    parts.back().plan.ops.push_back(std::move(op));
  }
  return parts;
}

void connect(std::vector<PlanPart>& parts, const std::vector<ValueId>& results) {
  std::map<ValueId, PlanPart*> makers;
  std::map<ValueId, PlanPart*> last_importers;
  for (PlanPart& part : parts) {
    for (const Op& op : part.plan.ops) {
      for (const ValueId id : inputs_of(op)) {
        PlanPart& maker = *makers.at(id);
        const Rows rows = part.plan.value(id).rows;
        if (&maker == &part || (rows == Rows::cache && maker.site == part.site)) continue;
        if (rows != Rows::tokens) {
          fail(ErrorKind::invalid_argument,
               "The model cannot be split between layers that share a cache. Keep those on one device.");
        }
        add_once(part.imports, id);
        add_once(maker.plan.results, id);
        last_importers[id] = &part;
      }
      for (const ValueId id : outputs_of(op)) makers[id] = &part;
    }
  }
  for (const auto& [id, part] : last_importers) part->last_uses.push_back(id);
  for (const ValueId id : results) add_once(makers.at(id)->plan.results, id);
}

void add_input(PlanPart& part) {
  if (part.imports.empty()) return;
  Plan& plan = part.plan;
  if (const ValueId only = part.imports.front();
      part.imports.size() == 1 && padded_cols(plan, only) == plan.value(only).cols) {
    plan.ops.insert(plan.ops.begin(), op::Input{only});
    return;
  }
  const auto joined = static_cast<ValueId>(plan.values.size());
  std::vector<Op> ops{op::Input{joined}};
  int cols = 0;
  for (const ValueId id : part.imports) {
    ops.emplace_back(op::Columns{.in = joined, .first = cols, .out = id});
    cols += padded_cols(plan, id);
  }
  plan.values.push_back({.cols = cols});
  plan.ops.insert(plan.ops.begin(), ops.begin(), ops.end());
}

}  // namespace

std::vector<PlanPart> partition(const Plan& plan, const std::function<int(const Op&)>& site_of) {
  std::vector<PlanPart> parts = cut_between_sites(without_unused(plan), site_of);
  connect(parts, plan.results);
  for (PlanPart& part : parts) {
    add_input(part);
    part.plan = fuse(std::move(part.plan));
  }
  return parts;
}

std::vector<float> gather_imports(const PlanPart& part, int tokens, const Passed& results) {
  std::ptrdiff_t stride = 0;
  for (const ValueId id : part.imports) stride += padded_cols(part.plan, id);
  std::vector<float> input(static_cast<std::size_t>(stride * tokens));
  std::ptrdiff_t first = 0;
  for (const ValueId id : part.imports) {
    const std::ptrdiff_t cols = part.plan.value(id).cols;
    for (int row = 0; row < tokens; ++row) {
      std::copy_n(results.at(id).begin() + row * cols, cols, input.begin() + row * stride + first);
    }
    first += padded_cols(part.plan, id);
  }
  return input;
}

}  // namespace scoria
