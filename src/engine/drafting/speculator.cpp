#include "engine/drafting/speculator.hpp"

#include <algorithm>

namespace scoria {

bool Speculator::ask_for_drafts(const Scheduler& scheduler, const Runner& model) {
  const std::span<Sequence* const> replies = scheduler.replies();
  // Ranks gain more by working on several replies' steps at once.
  const std::size_t most = scheduler.layout().lanes > 1 ? 1 : kMaxStepOutputs;
  if (replies.empty() || replies.size() > most) return false;
  const DraftLengths lengths = choose(replies, model);
  if (scheduler.steps_in_flight() == 0) {
    for (std::size_t index = 0; index < replies.size(); ++index) replies[index]->wanted_draft = lengths.at(index);
  }
  return std::ranges::max(lengths) > 0;
}

DraftLengths Speculator::choose(std::span<Sequence* const> replies, const Runner& model) {
  DraftLengths lengths{};
  bool has_prospect = false;
  int depth = 0;
  for (std::size_t index = 0; index < replies.size(); ++index) {
    const Sequence& reply = *replies[index];
    Prospect& prospect = prospects_.at(index);
    prospect = reply.known > reply.job.prompt() ? drafter_->prospect(reply) : Prospect{};
    prospect.tokens = std::min(prospect.tokens, reply.job.positions() - reply.known);
    depth += reply.known / static_cast<int>(replies.size());
    has_prospect = has_prospect || prospect.tokens > 0;
    if (fixed_length_) lengths.at(index) = std::min(prospect.tokens, *fixed_length_);
  }
  if (fixed_length_ || !has_prospect) return lengths;
  return choose_draft_lengths(std::span(prospects_).first(replies.size()),
                              {.step = [&](int tokens) { return model.relative_cost(tokens, depth); },
                               .guess = drafter_->guess_cost(model, static_cast<int>(replies.size())),
                               .repeats_right = model.model().cache_needs().recurrent});
}

}  // namespace scoria
