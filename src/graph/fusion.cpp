#include "graph/fusion.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

namespace scoria {
namespace {

// Each pass rewrites a list in which a folded op leaves a gap, so that places stay valid.
using Slot = std::optional<Op>;

void close_gaps(std::vector<Slot>& slots, Plan& plan) {
  plan.ops.clear();
  for (Slot& slot : slots) {
    if (slot) plan.ops.push_back(std::move(*slot));
  }
}

// How often each value is read. The host counts as a reader of the results.
std::map<ValueId, int> count_readers(const Plan& plan) {
  std::map<ValueId, int> readers;
  for (const ValueId id : plan.results) ++readers[id];
  for (const Op& op : plan.ops) {
    for (const ValueId id : inputs_of(op)) ++readers[id];
  }
  return readers;
}

void drop_unused(Plan& plan) {
  std::map<ValueId, int> readers = count_readers(plan);
  const auto needed = [&](ValueId id) { return readers[id] > 0 || plan.value(id).rows == Rows::cache; };
  std::vector<Slot> slots(plan.ops.begin(), plan.ops.end());
  for (Slot& slot : std::views::reverse(slots)) {
    const bool meets_host = std::holds_alternative<op::Input>(*slot) || std::holds_alternative<op::Sample>(*slot);
    if (meets_host || std::ranges::any_of(outputs_of(*slot), needed)) continue;
    for (const ValueId id : inputs_of(*slot)) --readers[id];
    slot.reset();
  }
  close_gaps(slots, plan);
}

bool at_most_biased(const op::Projection& projection) {
  return !projection.rope && projection.activation == Activation::none && !projection.residual;
}

bool bare(const op::Projection& projection) {
  return at_most_biased(projection) && !projection.bias;
}

bool same_operand(const op::Product& left, const op::Product& right) {
  return left.in == right.in && left.norm == right.norm;
}

// Folds each op that it can into the single-projection product that feeds it.
class EpilogueFolder {
 public:
  explicit EpilogueFolder(const Plan& plan) : readers_(count_readers(plan)) {}

  std::vector<Slot> run(std::vector<Op> ops) && {
    for (Op& op : ops) {
      if (!std::visit([this](const auto& next) { return fold(next); }, op)) append(std::move(op));
    }
    return std::move(slots_);
  }

 private:
  void append(Op op) {
    const auto* product = std::get_if<op::Product>(&op);
    if (product != nullptr && product->projections.size() == 1) places_[product->projections[0].out] = slots_.size();
    slots_.emplace_back(std::move(op));
  }

  op::Product& product_of(ValueId id) { return std::get<op::Product>(*slots_[places_.at(id)]); }

  // The projection that writes `id`, if the op at hand is all that reads it.
  op::Projection* feeder(ValueId id) {
    return readers_[id] == 1 && places_.contains(id) ? product_of(id).projections.data() : nullptr;
  }

  bool redirect(op::Projection& projection, ValueId out) {
    places_[out] = places_.at(projection.out);
    projection.out = out;
    return true;
  }

  bool fold(const auto& /*other*/) { return false; }

  bool fold(const op::AddBias& add) {
    op::Projection* projection = feeder(add.in);
    if (projection == nullptr || !bare(*projection)) return false;
    projection->bias = add.bias;
    return redirect(*projection, add.out);
  }

  bool fold(const op::Rotate& rotate) {
    op::Projection* projection = feeder(rotate.in);
    if (projection == nullptr || !at_most_biased(*projection)) return false;
    projection->rope = rotate.rope;
    return redirect(*projection, rotate.out);
  }

  bool fold(const op::Activate& activate) {
    op::Projection* projection = feeder(activate.in);
    if (projection == nullptr || !at_most_biased(*projection)) return false;
    projection->activation = activate.activation;
    return redirect(*projection, activate.out);
  }

  bool fold(const op::CacheWrite& write) {
    op::Projection* projection = feeder(write.in);
    if (projection == nullptr || projection->activation != Activation::none || projection->residual) return false;
    return redirect(*projection, write.out);
  }

  bool fold(const op::Binary& binary) {
    const auto fold_pair =
        binary.kind == op::Binary::Kind::add ? &EpilogueFolder::fold_residual : &EpilogueFolder::fold_gate;
    return (this->*fold_pair)(binary.right, binary.left, binary.out) ||
           (this->*fold_pair)(binary.left, binary.right, binary.out);
  }

  bool fold_residual(ValueId branch, ValueId residual, ValueId out) {
    op::Projection* projection = feeder(branch);
    if (projection == nullptr || !at_most_biased(*projection)) return false;
    projection->residual = residual;
    projection->out = out;
    // The residual may be written after the product was recorded, so the product moves down to the sum's place.
    append(*std::exchange(slots_[places_.at(branch)], std::nullopt));
    return true;
  }

  bool fold_gate(ValueId gate_id, ValueId up_id, ValueId out) {
    op::Projection* gate = feeder(gate_id);
    const op::Projection* up = feeder(up_id);
    if (gate == nullptr || gate->activation == Activation::none || gate->bias || gate->up) return false;
    if (up == nullptr || !bare(*up) || up->weight.type != gate->weight.type) return false;
    if (!same_operand(product_of(gate_id), product_of(up_id))) return false;
    gate->up = up->weight;
    slots_[places_.at(up_id)].reset();
    return redirect(*gate, out);
  }

  std::map<ValueId, int> readers_;
  std::map<ValueId, std::size_t> places_;  // of the product that writes a value
  std::vector<Slot> slots_;
};

void fold_epilogues(Plan& plan) {
  std::vector<Slot> slots = EpilogueFolder(plan).run(plan.ops);
  close_gaps(slots, plan);
}

// A product that reads nothing but its operand can move up to any other reader of that operand. A ragged width, which
// only a vocabulary has, keeps a kernel to itself.
bool can_share(const op::Product& product) {
  return std::ranges::all_of(product.projections, [](const op::Projection& projection) {
    return !projection.residual && projection.weight.rows % kWidthMultiple == 0;
  });
}

void merge_siblings(Plan& plan) {
  std::vector<Slot> slots(plan.ops.begin(), plan.ops.end());
  std::map<ValueId, op::Product*> hosts;  // by operand
  for (Slot& slot : slots) {
    auto* product = std::get_if<op::Product>(&*slot);
    if (product == nullptr || !can_share(*product)) continue;
    op::Product*& host = hosts[product->in];
    if (host != nullptr && same_operand(*host, *product) &&
        host->projections.size() + product->projections.size() <= op::kMaxProjections) {
      std::ranges::move(product->projections, std::back_inserter(host->projections));
      slot.reset();
    } else {
      host = product;
    }
  }
  close_gaps(slots, plan);
}

// Leaves each folded norm without a reader, for drop_unused().
void fold_norms(Plan& plan) {
  std::map<ValueId, int> readers = count_readers(plan);
  std::map<ValueId, const op::Normalize*> norms;  // by output
  for (Op& op : plan.ops) {
    if (const auto* norm = std::get_if<op::Normalize>(&op)) norms[norm->out] = norm;
    auto* product = std::get_if<op::Product>(&op);
    if (product == nullptr || product->norm || readers[product->in] != 1 || !norms.contains(product->in)) continue;
    const op::Normalize& norm = *norms.at(product->in);
    product->norm = norm.norm;
    product->in = norm.in;
  }
}

}  // namespace

Plan fuse(Plan plan) {
  drop_unused(plan);
  fold_epilogues(plan);
  merge_siblings(plan);
  fold_norms(plan);
  drop_unused(plan);
  return plan;
}

}  // namespace scoria
