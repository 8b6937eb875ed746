#pragma once

#include <span>
#include <vector>

#include "engine/fixed_sequence.hpp"
#include "engine/generator.hpp"

namespace scoria {

// Runs a given list of tokens through a model from position 0, with no scheduler, for the logits of every position.
// Those of a pruned model are its rows. Under LongRoPE, the length of the whole list chooses the angles.
//
//   for (TokenPass pass(generator, tokens); !pass.done();) use(pass.next_logits());
class TokenPass {
 public:
  // Drops the generator's requests and cached prefixes. It must run nothing else until the pass has ended, and `tokens`
  // must live as long. Throws if they exceed the context.
  TokenPass(Generator& generator, std::span<const TokenId> tokens);

  int position() const { return position_; }  // the first that has been neither skipped nor returned
  bool done() const { return position_ == sequence_.length(); }

  // Computes the positions up to `end` without their logits, in steps of `chunk` tokens or the layout's most.
  void skip_to(int end, int chunk = kMaxStepTokens);

  // Of the next 1 to kMaxStepOutputs positions: [positions, vocabulary]. Needs Logits::readable. A `chunk` above
  // kMaxStepOutputs runs again for each group of outputs, so it is only of use to test the kernels of long steps.
  // A `chunk` of 1 runs as a reply does.
  std::vector<float> next_logits(int chunk = kMaxStepOutputs);

 private:
  int end_of_chunk(int chunk, int limit) const;

  Runner* runner_;
  int step_tokens_;
  FixedSequence sequence_;
  int position_ = 0;
  int chunk_begin_ = 0;  // the chunk whose logits are being returned; empty between two
  int chunk_end_ = 0;
};

}  // namespace scoria
