#include "engine/token_pass.hpp"

#include <algorithm>

namespace scoria {

TokenPass::TokenPass(Generator& generator, std::span<const TokenId> tokens)
    : runner_(&generator.runner()),
      step_tokens_(generator.layout().step_tokens),
      sequence_(generator.layout(), 0, tokens) {
  generator.reset();
}

int TokenPass::end_of_chunk(int chunk, int limit) const {
  return std::min(limit, position_ + std::clamp(chunk, 1, step_tokens_));
}

void TokenPass::skip_to(int end, int chunk) {
  while (position_ < end) {
    if (position_ == chunk_end_) chunk_end_ = end_of_chunk(chunk, end);
    position_ = std::min(end, chunk_end_);
    if (position_ < chunk_end_) return;
    runner_->wait(runner_->submit({.spans = {sequence_.span(chunk_begin_, chunk_end_)}}));
    chunk_begin_ = chunk_end_;
  }
}

std::vector<float> TokenPass::next_logits(int chunk) {
  if (position_ == chunk_end_) chunk_end_ = end_of_chunk(chunk, sequence_.length());
  Step step{.spans = {sequence_.span(chunk_begin_, chunk_end_)},
            .generated = chunk == 1 && chunk_end_ - chunk_begin_ == 1};
  for (; position_ < chunk_end_ && step.outputs.size() < kMaxStepOutputs; ++position_) {
    step.outputs.push_back({.row = position_ - chunk_begin_});
  }
  if (position_ == chunk_end_) {
    chunk_begin_ = chunk_end_;
  } else {
    step.spans.front().state_out += 1;  // the sequence's spare slot: the chunk will run again from the same state
  }
  runner_->submit(step);
  return runner_->read_logits();
}

}  // namespace scoria
