#include "models/model.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>
#include <vector>

namespace scoria {
namespace {

// Angles reach 1e5 radians, where f32 would keep only two decimals.
Rope make_rope(const ModelConfig& config, int positions) {
  const std::vector<double>& frequencies = config.rope.inverse_frequencies;
  if (frequencies.empty()) return {};
  std::vector<float> table;
  table.reserve(2 * frequencies.size() * static_cast<std::size_t>(positions));
  for (int position = 0; position < positions; ++position) {
    for (const double frequency : frequencies) {
      table.push_back(static_cast<float>(std::cos(position * frequency)));
      table.push_back(static_cast<float>(std::sin(position * frequency)));
    }
  }
  const bool adjacent = config.rope.pairing == RopeConfig::Pairing::adjacent;
  return {.table = make_weight("rope", weight_type("F32"), positions, 2 * std::ssize(frequencies), table),
          .head_dim = config.head_dim,
          .pairing = adjacent ? Rope::Pairing::adjacent : Rope::Pairing::halves};
}

}  // namespace

Model::Model(Checkpoint checkpoint, int context)
    : checkpoint_(std::move(checkpoint)),
      context_(context),
      family_(&models::find_family(config().family)),
      rope_(make_rope(config(), context)) {}

Tensor Model::embed(Graph& graph) const {
  return family_->embed(graph, models::Weights(checkpoint_));
}

Tensor Model::layer(Tensor x, int index) const {
  return family_->layer(x, {models::Weights(checkpoint_, fmt::format("blk.{}.", index)), index, rope_});
}

Tensor Model::head(Tensor x) const {
  return family_->head(x, models::Weights(checkpoint_));
}

}  // namespace scoria
