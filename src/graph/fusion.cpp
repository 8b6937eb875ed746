#include "graph/fusion.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

#include "graph/data_flow.hpp"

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

void drop_unused(Plan& plan) {
  std::vector<int> readers = count_readers(plan);
  const auto needed = [&](ValueId id) { return readers[id] > 0 || plan.value(id).rows == Rows::cache; };
  std::vector<Slot> slots(plan.ops.begin(), plan.ops.end());
  for (Slot& slot : std::views::reverse(slots)) {
    const bool meets_host = std::holds_alternative<op::Input>(*slot) || std::holds_alternative<op::Sample>(*slot);
    if (meets_host || is_recurrent(*slot) || std::ranges::any_of(outputs_of(*slot), needed)) continue;
    for (const ValueId id : inputs_of(*slot)) --readers[id];
    slot.reset();
  }
  close_gaps(slots, plan);
}

// A scale counts as part of the bias.
bool at_most_biased(const op::Projection& projection) {
  return !projection.rope && projection.activation == Activation::none && !projection.residual;
}

bool bare(const op::Projection& projection) {
  return at_most_biased(projection) && !projection.bias && projection.scale == 1;
}

bool bare(const op::Normalize& norm) {
  return !norm.rope && !norm.factor && !norm.residual;
}

bool same_operand(const op::Product& left, const op::Product& right) {
  return left.in == right.in && left.norm == right.norm;
}

// Folds each op that it can into the single-projection product, the norm or the experts that feed it.
class EpilogueFolder {
 public:
  explicit EpilogueFolder(const Plan& plan) : plan_(plan), readers_(count_readers(plan)) {}

  std::vector<Slot> run() && {
    for (const Op& op : plan_.ops) {
      if (!std::visit([this](const auto& next) { return fold(next); }, op)) append(op);
    }
    return std::move(slots_);
  }

 private:
  void append(Op op) {
    if (const std::vector<ValueId> outputs = outputs_of(op); outputs.size() == 1) places_[outputs[0]] = slots_.size();
    slots_.emplace_back(std::move(op));
  }

  // The op that writes `id`, if it is of this kind and the op at hand is all that reads it.
  template <typename Kind>
  Kind* feeder(ValueId id) {
    return readers_[id] == 1 && places_.contains(id) ? std::get_if<Kind>(&*slots_[places_.at(id)]) : nullptr;
  }

  op::Projection* projection_into(ValueId id) {
    auto* product = feeder<op::Product>(id);
    return product == nullptr ? nullptr : product->projections.data();
  }

  bool redirect(ValueId& output, ValueId to) {
    places_[to] = places_.at(output);
    output = to;
    return true;
  }

  // A new operand may be written after its taker was recorded, so the taker moves down to the folded op's place.
  bool give_operand(std::optional<ValueId>& field, ValueId operand, ValueId& output, ValueId to) {
    field = operand;
    const std::size_t place = places_.at(std::exchange(output, to));
    append(*std::exchange(slots_[place], std::nullopt));
    return true;
  }

  bool fold(const auto& /*other*/) { return false; }

  bool fold(const op::AddBias& add) {
    op::Projection* projection = projection_into(add.in);
    if (projection == nullptr || !bare(*projection)) return false;
    projection->bias = add.bias;
    return redirect(projection->out, add.out);
  }

  bool fold(const op::Scale& scale) {
    op::Projection* projection = projection_into(scale.in);
    if (projection == nullptr || !at_most_biased(*projection)) return false;
    projection->scale *= scale.factor;
    return redirect(projection->out, scale.out);
  }

  bool fold(const op::Rotate& rotate) {
    if (op::Projection* projection = projection_into(rotate.in); projection != nullptr && at_most_biased(*projection)) {
      projection->rope = rotate.rope;
      return redirect(projection->out, rotate.out);
    }
    auto* norm = feeder<op::Normalize>(rotate.in);
    if (norm == nullptr || !bare(*norm)) return false;
    if (norm->norm.head_dim != 0 && norm->norm.head_dim != rotate.rope.head_dim) return false;
    norm->rope = rotate.rope;
    return redirect(norm->out, rotate.out);
  }

  bool fold(const op::Activate& activate) {
    op::Projection* projection = projection_into(activate.in);
    if (projection == nullptr || !at_most_biased(*projection)) return false;
    projection->activation = activate.activation;
    return redirect(projection->out, activate.out);
  }

  bool fold(const op::CacheWrite& write) {
    if (auto* norm = feeder<op::Normalize>(write.in)) {
      return !norm->factor && !norm->residual && redirect(norm->out, write.out);
    }
    op::Projection* projection = projection_into(write.in);
    if (projection == nullptr || projection->activation != Activation::none || projection->residual) return false;
    return redirect(projection->out, write.out);
  }

  bool fold(const op::Binary& binary) {
    if (plan_.value(binary.left).cols != plan_.value(binary.right).cols) return false;
    const auto fold_pair =
        binary.kind == op::Binary::Kind::add ? &EpilogueFolder::fold_residual : &EpilogueFolder::fold_factor;
    return (this->*fold_pair)(binary.right, binary.left, binary.out) ||
           (this->*fold_pair)(binary.left, binary.right, binary.out);
  }

  bool fold_residual(ValueId branch, ValueId residual, ValueId out) {
    if (op::Projection* projection = projection_into(branch)) {
      return at_most_biased(*projection) && give_operand(projection->residual, residual, projection->out, out);
    }
    if (auto* norm = feeder<op::Normalize>(branch)) {
      return bare(*norm) && give_operand(norm->residual, residual, norm->out, out);
    }
    auto* experts = feeder<op::Experts>(branch);
    return experts != nullptr && !experts->residual && give_operand(experts->residual, residual, experts->out, out);
  }

  bool fold_factor(ValueId branch, ValueId factor, ValueId out) {
    if (auto* norm = feeder<op::Normalize>(branch)) {
      return bare(*norm) && give_operand(norm->factor, factor, norm->out, out);
    }
    return fold_gate(branch, factor, out);
  }

  bool fold_gate(ValueId gate_id, ValueId up_id, ValueId out) {
    op::Projection* gate = projection_into(gate_id);
    const op::Projection* up = projection_into(up_id);
    if (gate == nullptr || gate->activation == Activation::none || gate->bias || gate->scale != 1 || gate->up)
      return false;
    if (up == nullptr || !bare(*up) || up->weight.type != gate->weight.type) return false;
    if (!same_operand(*feeder<op::Product>(gate_id), *feeder<op::Product>(up_id))) return false;
    gate->up = up->weight;
    slots_[places_.at(up_id)].reset();
    return redirect(gate->out, out);
  }

  const Plan& plan_;
  std::vector<int> readers_;
  std::map<ValueId, std::size_t> places_;  // of the op that writes a value
  std::vector<Slot> slots_;
};

void fold_epilogues(Plan& plan) {
  std::vector<Slot> slots = EpilogueFolder(plan).run();
  close_gaps(slots, plan);
}

// A product that reads nothing but its operand can move up to any other reader of that operand. A ragged width keeps a
// kernel to itself.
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

// The operand of a product or of experts, and the norm that they can apply to it.
struct Prologue {
  ValueId* in;
  std::optional<Norm>* norm;
};

std::optional<Prologue> free_prologue(Op& op) {
  if (auto* product = std::get_if<op::Product>(&op); product != nullptr && !product->norm) {
    return Prologue{&product->in, &product->norm};
  }
  if (auto* experts = std::get_if<op::Experts>(&op); experts != nullptr && !experts->norm) {
    return Prologue{&experts->in, &experts->norm};
  }
  return std::nullopt;
}

// Folds a norm if all of its readers can apply it, and so leaves it to drop_unused().
void fold_norms(Plan& plan) {
  const std::vector<int> readers = count_readers(plan);
  std::map<ValueId, std::vector<Prologue>> prologues;  // by operand
  for (Op& op : plan.ops) {
    if (const auto prologue = free_prologue(op)) prologues[*prologue->in].push_back(*prologue);
  }
  for (const Op& op : plan.ops) {
    const auto* norm = std::get_if<op::Normalize>(&op);
    if (norm == nullptr || !bare(*norm) || !norm->norm.scale || norm->norm.head_dim != 0) continue;
    if (std::ssize(prologues[norm->out]) != readers[norm->out]) continue;
    for (const Prologue& prologue : prologues[norm->out]) {
      *prologue.norm = norm->norm;
      *prologue.in = norm->in;
    }
  }
}

}  // namespace

Plan without_unused(Plan plan) {
  drop_unused(plan);
  return plan;
}

Plan fuse(Plan plan) {
  drop_unused(plan);
  fold_epilogues(plan);
  merge_siblings(plan);
  fold_norms(plan);
  drop_unused(plan);
  return plan;
}

}  // namespace scoria
