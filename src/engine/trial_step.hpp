#pragma once

#include <span>
#include <vector>

#include "engine/fixed_sequence.hpp"
#include "engine/generator.hpp"
#include "engine/load.hpp"

namespace scoria {

// The same for the same `sequence`, and a shorter list is the start of a longer one.
std::vector<TokenId> random_tokens(const Model& model, int sequence, int count);

// `tokens` of each sequence, after `depth` earlier ones.
struct Work {
  int tokens = 1;
  int depth = 0;
  int sequences = 1;

  Batch batch() const { return {.sequences = sequences, .positions = depth + tokens}; }
};

// A step of random tokens, to time kernels on. Its earlier positions hold whatever the cache does, which costs the
// same.
class TrialStep {
 public:
  // Drops the generator's requests and cached prefixes. Its cache must have room for work.batch(), and for the
  // `drafted` tokens that follow each sequence's.
  TrialStep(Generator& generator, const Work& work, const Sampling& sampling = {}, int drafted = 0);
  TrialStep(const TrialStep&) = delete;  // the step points into it
  TrialStep& operator=(const TrialStep&) = delete;

  const Step& step() const { return step_; }

 private:
  std::vector<std::vector<TokenId>> tokens_;
  std::vector<FixedSequence> sequences_;
  Step step_;
};

}  // namespace scoria
