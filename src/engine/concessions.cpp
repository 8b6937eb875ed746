#include "engine/concessions.hpp"

#include <algorithm>
#include <ranges>

namespace scoria {
namespace {

// Down to the first of each pair, users hardly notice.
constexpr int kDecentStepTokens = 512, kCrampedStepTokens = 128;
constexpr int kDecentSequences = 4, kCrampedSequences = 1;
constexpr int kDecentContext = 4096, kCrampedContext = 2048;
constexpr int kContextStep = 1024;

std::vector<int> halvings(int from, int least) {
  std::vector<int> steps;
  for (int value = from / 2; value >= least; value /= 2) steps.push_back(value);
  return steps;
}

std::vector<int> shorter_contexts(int from, int least) {
  std::vector<int> steps;
  for (int value = (from - 1) / kContextStep * kContextStep; value >= least; value -= kContextStep) {
    steps.push_back(value);
  }
  return steps;
}

std::vector<int> one_to(int last) {
  const auto numbers = std::views::iota(1, last + 1);
  return {numbers.begin(), numbers.end()};
}

// `taken` has the number of steps of each concession.
Sizes after(Sizes sizes, const Ladder& ladder, const std::vector<std::size_t>& taken) {
  for (std::size_t i = 0; i < ladder.size(); ++i) {
    if (taken[i] > 0) sizes.*ladder[i].size = ladder[i].steps[taken[i] - 1];
  }
  return sizes;
}

std::vector<std::size_t> all_steps(const Ladder& ladder) {
  std::vector<std::size_t> taken(ladder.size());
  std::ranges::transform(ladder, taken.begin(), [](const Concession& one) { return one.steps.size(); });
  return taken;
}

std::optional<Sizes> descend(const Sizes& wanted, const Ladder& ladder, const std::function<bool(const Sizes&)>& fits) {
  std::vector<std::size_t> taken = all_steps(ladder);
  if (!fits(after(wanted, ladder, taken))) return std::nullopt;
  for (std::size_t& steps : std::views::reverse(taken)) {
    const auto is_too_few = [&](std::size_t fewer) {
      steps = fewer;
      return !fits(after(wanted, ladder, taken));
    };
    const auto counts = std::views::iota(std::size_t{0}, steps + 1);
    // Most concessions are not needed at all, which one trial shows.
    steps = steps > 0 && is_too_few(0) ? *std::ranges::partition_point(counts, is_too_few) : 0;
  }
  return after(wanted, ladder, taken);
}

}  // namespace

Ladder ladder_for(const Model& model, const Sizes& wanted, const Purpose& purpose, Freedom freedom) {
  using enum Concessions;
  const LoadOptions& options = purpose.options;
  const bool may_move = freedom.has_host && !options.placement;
  const CacheNeeds needs = model.cache_needs();
  Ladder ladder;
  const auto offer = [&](bool is_free, Concession concession) {
    if (is_free && concession.kind <= options.concessions) ladder.push_back(std::move(concession));
  };
  constexpr bool kCramped = true;
  offer(!options.contexts.is_fixed, {slight, &Sizes::contexts, halvings(wanted.contexts, 1)});
  offer(may_move, {slight, &Sizes::host_embedding, {1}});
  offer(!options.step_tokens, {slight, &Sizes::step_tokens, halvings(wanted.step_tokens, kDecentStepTokens)});
  offer(!options.sequences.is_fixed, {slight, &Sizes::sequences, halvings(wanted.sequences, kDecentSequences)});
  offer(freedom.may_round_cache && (needs.whole || needs.window > 0), {int8_cache, &Sizes::int8_cache, {1}});
  offer(!purpose.context, {context, &Sizes::context, shorter_contexts(wanted.context, kDecentContext)});
  offer(!options.step_tokens,
        {context, &Sizes::step_tokens, halvings(std::min(wanted.step_tokens, kDecentStepTokens), kCrampedStepTokens),
         kCramped});
  offer(!options.sequences.is_fixed,
        {context, &Sizes::sequences, halvings(std::min(wanted.sequences, kDecentSequences), kCrampedSequences),
         kCramped});
  offer(!purpose.context, {context, &Sizes::context,
                           shorter_contexts(std::min(wanted.context, kDecentContext), kCrampedContext), kCramped});
  offer(may_move && model.has_experts(), {cpu, &Sizes::host_experts, one_to(model.config().layers)});
  offer(may_move, {cpu, &Sizes::host_layers, {model.cuts().begin() + 1, model.cuts().end()}});
  return ladder;
}

Sizes smallest(const Sizes& wanted, const Ladder& ladder) {
  return after(wanted, ladder, all_steps(ladder));
}

std::optional<Sizes> least_conceded(const Sizes& wanted, const Ladder& ladder,
                                    const std::function<bool(const Sizes&)>& fits) {
  if (fits(wanted)) return wanted;
  Ladder without_cpu = ladder;
  Ladder roomy = ladder;
  std::erase_if(without_cpu, [](const Concession& one) { return one.kind == Concessions::cpu; });
  std::erase_if(roomy, [](const Concession& one) { return one.is_cramped; });
  for (const Ladder& tried : {without_cpu, roomy, ladder}) {
    if (const std::optional<Sizes> found = descend(wanted, tried, fits)) return found;
  }
  return std::nullopt;
}

}  // namespace scoria
