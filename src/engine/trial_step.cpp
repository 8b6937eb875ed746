#include "engine/trial_step.hpp"

#include <algorithm>
#include <random>

namespace scoria {

std::vector<TokenId> random_tokens(const Model& model, int sequence, int count) {
  std::mt19937 random(static_cast<unsigned>(sequence));
  std::uniform_int_distribution<TokenId> any_row(0, model.config().vocab_size - 1);
  std::vector<TokenId> tokens(static_cast<std::size_t>(count));
  std::ranges::generate(tokens, [&] { return model.kept_tokens().id_of(any_row(random)); });
  return tokens;
}

TrialStep::TrialStep(Generator& generator, const Work& work, const Sampling& sampling, int drafted) {
  generator.reset();
  const Model& model = generator.runner().model();
  const int end = work.depth + work.tokens + drafted;
  for (int slot = 0; slot < work.sequences; ++slot) {
    tokens_.push_back(model.kept_tokens().rows_of(random_tokens(model, slot, end)));
    sequences_.emplace_back(generator.layout(), slot, tokens_.back());
  }
  step_.generated = work.tokens == 1;
  for (std::size_t slot = 0; slot < tokens_.size(); ++slot) {
    step_.spans.emplace_back(sequences_[slot].span(work.depth, end)).drafted = drafted;
    for (int seen = end - drafted; seen <= end; ++seen) {
      step_.outputs.push_back({.row = step_.token_count() - 1 - (end - seen),
                               .sampler = sampling.settings,
                               .recent = sampling.penalized(std::span(tokens_[slot]).first(seen))});
    }
  }
}

}  // namespace scoria
