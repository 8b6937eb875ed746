#include "api/weight_choice.hpp"

#include "engine/fitter.hpp"
#include "models/pruning.hpp"

namespace scoria {
namespace {

// A device's layouts take a few percent more than a file's, by type, so the budget is found by trial.
constexpr int kMostTrials = 4;

quantize::Cost cost_on_device(const Fit& fit) {
  return [on_host = fit.planner.placement.host_embedding, tokens = fit.planner.model.config().vocab_size](
             std::string_view name, const WeightType& type, std::int64_t rows, std::int64_t cols) {
    if (is_token_table(name)) rows = tokens;  // fewer, if the model is pruned
    return on_host && name.ends_with("token_embd.weight") ? 0 : quantize::stored_bytes(name, type, rows, cols);
  };
}

}  // namespace

std::optional<quantize::Recipe> recipe_to_fit(quantize::Quantizer& quantizer, const ReadCheckpoint& read,
                                              const Device& device, const Purpose& purpose) {
  Fitter fitter(device, purpose);
  const auto tightest = [&](const ModelFiles& files) { return fitter.tightest(read(files), Concessions::int8_cache); };
  const Fit unquantized = tightest(quantizer.sketch(quantizer.named("none")));
  if (unquantized.spare_bytes() >= 0) return std::nullopt;

  const quantize::Cost cost = cost_on_device(unquantized);
  quantize::Recipe smallest = quantizer.smallest(cost);
  const auto cost_plus_spare = [&](const quantize::Recipe& recipe) {
    const auto bytes = static_cast<std::int64_t>(quantizer.cost_of(recipe, cost));
    return static_cast<std::uint64_t>(
        std::max<std::int64_t>(bytes + tightest(quantizer.sketch(recipe)).spare_bytes(), 0));
  };
  std::uint64_t budget = cost_plus_spare(smallest);
  for (int trial = 0; trial < kMostTrials; ++trial) {
    std::optional<quantize::Recipe> recipe = quantizer.within(budget, cost);
    if (!recipe) break;
    budget = cost_plus_spare(*recipe);
    if (budget >= quantizer.cost_of(*recipe, cost)) return recipe;
  }
  return smallest;
}

}  // namespace scoria
