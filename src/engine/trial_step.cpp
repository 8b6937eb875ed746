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

TrialStep::TrialStep(Generator& generator, const Work& work, const Sampling& sampling) {
  generator.reset();
  const Model& model = generator.runner().model();
  const int end = work.depth + work.tokens;
  for (int slot = 0; slot < work.sequences; ++slot) {
    tokens_.push_back(model.kept_tokens().rows_of(random_tokens(model, slot, end)));
    sequences_.emplace_back(generator.layout(), slot, tokens_.back());
  }
  step_ = step_across(sequences_, work.depth, end, sampling.settings);
  step_.generated = work.tokens == 1;
  if (sampling.settings.repeat_penalty == 1) return;
  for (std::size_t slot = 0; slot < tokens_.size(); ++slot) {
    step_.outputs[slot].recent = std::span(tokens_[slot]).last(std::min(end, sampling.penalty_length));
  }
}

}  // namespace scoria
