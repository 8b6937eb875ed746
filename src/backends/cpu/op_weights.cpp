#include "backends/cpu/op_weights.hpp"

#include "base/overloaded.hpp"

namespace scoria::cpu {
namespace {

// Gathers the weights in any part of an op.
struct WeightList {
  std::vector<Weight*> weights;

  template <typename... Parts>
  void add(Parts&... parts) {
    (add_part(parts), ...);
  }

  template <typename Part>
  void add_part(std::optional<Part>& part) {
    if (part) add_part(*part);
  }
  template <typename Part>
  void add_part(std::vector<Part>& parts) {
    for (Part& part : parts) add_part(part);
  }
  void add_part(Weight& weight) { weights.push_back(&weight); }
  void add_part(Norm& norm) { add(norm.scale, norm.shift); }
  void add_part(Rope& rope) { add(rope.table); }
  void add_part(op::Projection& part) { add(part.weight, part.bias, part.rope, part.up); }
  void add_part(Expert& part) { add(part.gate, part.up, part.down, part.gate_bias, part.up_bias, part.down_bias); }
};

}  // namespace

std::vector<Weight*> own_weights_of(Op& op) {
  WeightList list;
  std::visit(Overloaded{
                 [&](op::Embed& embed) { list.add(embed.table); },
                 [&](op::Normalize& normalize) { list.add(normalize.norm, normalize.rope); },
                 [&](op::Product& product) { list.add(product.norm, product.projections); },
                 [&](op::AddBias& add) { list.add(add.bias); },
                 [&](op::Rotate& rotate) { list.add(rotate.rope); },
                 [&](op::Attention& attention) { list.add(attention.sinks); },
                 [&](op::Experts& mix) { list.add(mix.norm); },
                 [&](op::Convolve& convolution) { list.add(convolution.taps, convolution.bias); },
                 [&](op::DeltaRule& rule) { list.add(rule.net.decay_rate, rule.net.decay_bias); },
                 [&](op::SelectiveScan& selective) { list.add(selective.rates, selective.skip); },
                 [](auto&) {},
             },
             op);
  return std::move(list.weights);
}

std::vector<Weight> weights_of(Op op) {
  WeightList list{own_weights_of(op)};
  Mixture mixture;
  if (const auto* mix = std::get_if<op::Experts>(&op)) mixture = *mix->mixture;
  list.add(mixture.experts, mixture.expert_scales);
  std::vector<Weight> weights;
  weights.reserve(list.weights.size());
  for (Weight* weight : list.weights) weights.push_back(std::move(*weight));
  return weights;
}

}  // namespace scoria::cpu
