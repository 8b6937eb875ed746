// At position p, the head takes the model's hidden state of p and the token at p + 1, and guesses the token at p + 2.
// For the next guess it takes its own hidden state and guess. Its keys and values lie in the model's pages, so it runs
// just before a step, whose spans have the pages for both the positions before them and the draft.
#include <algorithm>
#include <utility>
#include <vector>

#include "engine/drafting/sources.hpp"
#include "engine/drafting/track_record.hpp"

namespace scoria {
namespace {

constexpr double kLayerWeights = 12;     // of a usual layer, in squares of the width
constexpr double kRoundTripCost = 0.04;  // between host and device, in steps

// The hidden states of a sequence's latest span, which the head has yet to take.
struct Backlog {
  RequestId id = 0;
  int first_position = 0;
  std::vector<float> hidden;  // [positions, width]
};

// One step of the head.
class HeadStep {
 public:
  int rows() const { return step_.token_count(); }

  // `guesses` are for the tokens after those of `span`, and may be empty.
  void add(const Span& span, std::span<const float> hidden, std::span<TokenId> guesses) {
    step_.spans.push_back(span);
    hidden_.insert(hidden_.end(), hidden.begin(), hidden.end());
    if (guesses.empty()) return;
    step_.outputs.push_back({.row = rows() - 1});
    open_.emplace_back(span, guesses);
  }

  // Runs it, and as many more as the longest draft needs.
  void run(Runner& model) {
    while (!step_.spans.empty()) {
      step_.generated = std::ranges::all_of(step_.spans, [](const Span& span) { return span.size() <= kMaxReplySpan; });
      const Runner::Guesses result = model.run_draft_head(step_, hidden_);
      const auto width = static_cast<std::size_t>(model.model().config().width);
      const HeadStep done = std::exchange(*this, {});
      for (std::size_t output = 0; output < done.open_.size(); ++output) {
        auto [span, guesses] = done.open_[output];
        guesses.front() = std::max(result.tokens[output], 0);
        if (guesses.size() == 1) continue;
        span.first_position = span.end();
        span.tokens = guesses.first(1);
        add(span, std::span(result.hidden).subspan(output * width, width), guesses.subspan(1));
      }
    }
  }

 private:
  Step step_;
  std::vector<float> hidden_;                              // [rows, width]
  std::vector<std::pair<Span, std::span<TokenId>>> open_;  // by output
};

class HeadDrafter final : public Drafter {
 public:
  Prospect prospect(const Sequence& sequence) override { return records_.prospect(sequence); }

  double guess_cost(const Runner& model, int replies) const override {
    const ModelConfig& config = model.model().config();
    const double layer = kLayerWeights * config.width;
    const double part = (config.vocab_size + layer) / (config.vocab_size + layer * config.layers);
    return part * model.relative_cost(replies) + kRoundTripCost;
  }

  void draft(Runner& model, const Step& step, std::span<const Share> shares) override {
    const int width = model.model().config().width;
    HeadStep head;
    for (std::size_t index = 0; index < shares.size(); ++index) {
      const Share& share = shares[index];
      const Sequence& sequence = *share.sequence;
      const Backlog backlog = std::exchange(backlogs_[sequence], {});
      const int first = backlog.first_position;
      // The rows past the last known token were of wrong guesses.
      const int end =
          std::min({first + static_cast<int>(backlog.hidden.size()) / width, sequence.known - 1, share.end});
      if (backlog.id != sequence.job.id || end <= first) continue;

      if (head.rows() + end - first > most_rows_) head.run(model);
      head.add({.sequence = sequence.cache.slot(),
                .first_position = first,
                .tokens = sequence.slice(first + 1, end + 1),
                .pages = step.spans[index].pages},
               std::span(backlog.hidden).first(static_cast<std::size_t>(end - first) * width),
               end == sequence.known - 1 ? share.draft() : std::span<TokenId>());
    }
    head.run(model);
  }

  void follow(Runner& model, std::span<const Share> shares) override {
    const std::ptrdiff_t width = model.model().config().width;
    const std::vector<float> hidden = model.read_hidden();
    most_rows_ = std::max(most_rows_, static_cast<int>(std::ssize(hidden) / width));
    auto row = hidden.begin();
    for (const Share& share : shares) {
      const auto end = row + (share.end - share.begin) * width;
      backlogs_[*share.sequence] = {share.sequence->job.id, share.begin, {std::exchange(row, end), end}};
    }
  }

 private:
  RecordsOfDrafts records_;
  PerSlot<Backlog> backlogs_;
  int most_rows_ = 0;  // of any step of the model, for which there is working memory
};

}  // namespace

std::unique_ptr<Drafter> make_head_drafter() {
  return std::make_unique<HeadDrafter>();
}

}  // namespace scoria
