#include "engine/embedder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "engine/fixed_sequence.hpp"

namespace scoria {
namespace {

// The mean of the hidden states at those positions of an input that its pooling takes.
class RunningMean {
 public:
  RunningMean(Pooling pooling, int length, int width)
      : first_(pooling == Pooling::last ? length - 1 : 0), end_(pooling == Pooling::cls ? 1 : length), sums_(width) {}

  void add(int position, std::span<const float> state) {
    if (position < first_ || position >= end_) return;
    std::ranges::transform(sums_, state, sums_.begin(), std::plus{});
  }

  Embedding result() const {
    Embedding mean(sums_.size());
    std::ranges::transform(sums_, mean.begin(), [&](double sum) { return static_cast<float>(sum / (end_ - first_)); });
    return mean;
  }

 private:
  int first_;
  int end_;
  std::vector<double> sums_;
};

PerPool<int> with_pages_for(std::span<const TokenId> input, PerPool<int> pages, const CacheLayout& layout) {
  const PerPool<int> quota = layout.page_quota(static_cast<int>(input.size()));
  for (const Pool pool : kPools) pages[pool] += quota[pool];
  return pages;
}

}  // namespace

Embedder::Embedder(Runner runner, const CacheLayout& layout, const CacheShape& cache, Pooling pooling)
    : runner_(std::move(runner)), layout_(layout), cache_(cache), pooling_(pooling) {}

void Embedder::check(std::span<const TokenId> input) const {
  check_input_length(input.size(), layout_.context, runner_.model().config());
  check_token_ids(input, runner_.model().config(), runner_.model().kept_tokens());
}

bool Embedder::add(Group& group, std::span<const TokenId> input) const {
  const int tokens = group.tokens + static_cast<int>(input.size());
  const PerPool<int> pages = with_pages_for(input, group.pages, layout_);
  const bool fits = std::ssize(group.inputs) < cache_.sequences && tokens <= layout_.step_tokens &&
                    std::ranges::all_of(kPools, [&](Pool pool) { return pages[pool] <= cache_.pages[pool]; });
  if (!fits && !group.inputs.empty()) return false;
  group.inputs.push_back(input);
  group.tokens = tokens;
  group.pages = pages;
  return true;
}

std::vector<Embedding> Embedder::embed(const Group& group) {
  if (!runner_.healthy()) recover();
  const int width = runner_.model().config().width;
  std::vector<std::vector<TokenId>> rows;
  rows.reserve(group.inputs.size());
  for (const std::span<const TokenId> input : group.inputs)
    rows.push_back(runner_.model().kept_tokens().rows_of(input));
  std::vector<FixedSequence> sequences;
  std::vector<RunningMean> means;
  for (PerPool<int> taken; const std::span<const TokenId> input : rows) {
    sequences.emplace_back(layout_, static_cast<int>(sequences.size()), input, taken);
    means.emplace_back(pooling_, sequences.back().length(), width);
    taken = with_pages_for(input, taken, layout_);
  }

  // Only an input that is alone can take more than one step.
  for (int first = 0; first < group.tokens; first += layout_.step_tokens) {
    Step step;
    for (const FixedSequence& sequence : sequences) {
      step.spans.push_back(sequence.span(first, std::min(sequence.length(), first + layout_.step_tokens)));
    }
    runner_.wait(runner_.submit(step));
    const std::vector<float> hidden = runner_.read_hidden();
    std::span<const float> rest = hidden;
    for (const Span& span : step.spans) {
      for (int row = 0; row < std::ssize(span.tokens); ++row, rest = rest.subspan(width)) {
        means[span.sequence].add(first + row, rest.first(width));
      }
    }
  }
  std::vector<Embedding> embeddings(means.size());
  std::ranges::transform(means, embeddings.begin(), &RunningMean::result);
  return embeddings;
}

void normalize_length(Embedding& embedding) {
  double squares = 0;
  for (const double value : embedding) squares += value * value;
  if (squares == 0) return;
  const double length = std::sqrt(squares);
  for (float& value : embedding) value = static_cast<float>(value / length);
}

}  // namespace scoria
