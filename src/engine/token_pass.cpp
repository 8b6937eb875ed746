#include "engine/token_pass.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace scoria {

TokenPass::TokenPass(Generator& generator, std::span<const TokenId> tokens)
    : runner_(&generator.runner()), layout_(generator.layout()), tokens_(tokens) {
  if (std::ssize(tokens) > layout_.context) {
    fail(ErrorKind::context_overflow, "{} tokens do not fit a context of {}. Use fewer, or raise --context.",
         tokens.size(), layout_.context);
  }
  generator.reset();
  // Backwards, so that a kernel cannot get by without the page table. The window's pages are used as a ring.
  const PerPool<int> quota = layout_.page_quota(layout_.context);
  for (const Pool pool : kPools) {
    if (quota[pool] == 0) continue;
    pages_[pool].resize(static_cast<std::size_t>(pages_for(static_cast<int>(tokens.size()))));
    for (int next = 0; std::int32_t& page : pages_[pool]) page = quota[pool] - 1 - next++ % quota[pool];
  }
}

Step TokenPass::step_for(int first, int end) const {
  if (first < 0 || first >= end || end > std::ssize(tokens_)) {
    fail(ErrorKind::invalid_argument, "Positions {} to {} are not among the {} of the pass.", first, end - 1,
         tokens_.size());
  }
  return {.spans = {{.first_position = first,
                     .tokens = {tokens_.begin() + first, tokens_.begin() + end},
                     .pages = {.whole = pages_.whole, .window = pages_.window},
                     .rope_shift = layout_.rope_shift(static_cast<int>(tokens_.size()))}}};
}

int TokenPass::end_of_chunk(int chunk, int limit) const {
  return std::min(limit, position_ + std::clamp(chunk, 1, layout_.step_tokens));
}

void TokenPass::skip_to(int end, int chunk) {
  while (position_ < end) {
    if (position_ == chunk_end_) chunk_end_ = end_of_chunk(chunk, end);
    position_ = std::min(end, chunk_end_);
    if (position_ < chunk_end_) return;
    runner_->wait(runner_->submit(step_for(chunk_begin_, chunk_end_)));
    chunk_begin_ = chunk_end_;
  }
}

std::vector<float> TokenPass::next_logits(int chunk) {
  if (position_ == chunk_end_) chunk_end_ = end_of_chunk(chunk, static_cast<int>(tokens_.size()));
  Step step = step_for(chunk_begin_, chunk_end_);
  for (; position_ < chunk_end_ && step.outputs.size() < kMaxStepOutputs; ++position_) {
    step.outputs.push_back({.row = position_ - chunk_begin_});
  }
  if (position_ == chunk_end_) {
    chunk_begin_ = chunk_end_;
  } else {
    step.spans.front().state_out = 1;  // the chunk will run again, from the same state
  }
  runner_->submit(step);
  return runner_->read_logits();
}

std::vector<KernelTime> TokenPass::profile(int first, int count, const SamplerSettings& sampler) {
  Step step = step_for(first, first + count);
  step.outputs.push_back({.row = count - 1, .sampler = sampler});
  position_ = chunk_begin_ = chunk_end_ = static_cast<int>(tokens_.size());
  return runner_->profile(step);
}

}  // namespace scoria
