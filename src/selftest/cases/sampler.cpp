// The sampler. A draw shows a wrong filter only now and then, so there are many, and most filters keep few tokens.
#include <algorithm>
#include <cmath>
#include <limits>

#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

constexpr int kLogits = 1000;
constexpr StepShape kManyDraws{.tokens = 32, .outputs = 32, .depth = kShallow};

using Settings = std::vector<SamplerSettings>;

Settings filters() {
  return {
      {},
      {.top_k = 5, .top_p = 0.5F, .min_p = 0.1F},
      {.temperature = 1},
      {.temperature = 0.01F},
      {.temperature = 2.5F},
      {.temperature = 1, .top_k = 1},
      {.temperature = 2, .top_k = 3},
      {.temperature = 0.8F, .top_k = 40},
      {.temperature = 3, .top_k = 700},
      {.temperature = 1, .top_k = 100000},
      {.temperature = 1, .top_p = 0.003F},
      {.temperature = 0.7F, .top_p = 0.5F},
      {.temperature = 1.5F, .top_p = 0.95F},
      {.temperature = 1, .min_p = 0.05F},
      {.temperature = 2, .min_p = 0.7F},
      {.temperature = 1, .min_p = 1},
      {.temperature = 2, .top_k = 6, .top_p = 0.6F},
      {.temperature = 1.5F, .top_p = 0.3F, .min_p = 0.3F},
      {.temperature = 0.8F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F},
  };
}

Settings penalties() {
  return {
      {.repeat_penalty = 1.1F},
      {.repeat_penalty = 0.8F},
      {.temperature = 1, .repeat_penalty = 1.3F},
      {.temperature = 1, .top_k = 4, .repeat_penalty = 1.05F},
      {.temperature = 0.7F, .top_k = 40, .top_p = 0.9F, .min_p = 0.05F, .repeat_penalty = 1.2F},
  };
}

SamplerSettings with_seed(Scenario& s, SamplerSettings settings) {
  constexpr int kLargest = std::numeric_limits<int>::max();
  settings.seed = static_cast<std::uint64_t>(s.below(kLargest)) << 33;
  settings.seed |= static_cast<std::uint64_t>(s.below(kLargest));
  return settings;
}

void set_sampler(Scenario& s) {
  s.set_graph([](Graph& g) { sample(select_outputs(input(g, kLogits))); });
}

std::span<float> logits_of(Batch& batch, std::int32_t row) {
  return std::span(batch.input).subspan(std::size_t{kLogits} * row, kLogits);
}

// Deals `settings` in turn to rows whose logits `shape_row` may change. Outputs come in reverse order.
void add_draws(Scenario& s, const Settings& settings,
               const std::function<void(std::span<float>, Batch::Draw&)>& shape_row) {
  std::size_t turn = 0;
  for (int step = 0; step < 8; ++step) {
    Batch& batch = s.add_step(kManyDraws, {{step % 3, 20}, {3, 12 - step}});
    for (std::int32_t row = batch.step().token_count() - 1; row >= 0; --row) {
      batch.draws.push_back({.row = row, .sampler = with_seed(s, settings[turn++ % settings.size()])});
      shape_row(logits_of(batch, row), batch.draws.back());
    }
  }
}

void spread(Scenario& s, float factor, float offset) {
  set_sampler(s);
  add_draws(s, filters(), [=](std::span<float> logits, Batch::Draw&) {
    for (float& logit : logits) logit = logit * factor + offset;
  });
}

// Whole numbers, zeros of both signs among them, and in some rows nothing else.
void ties(Scenario& s) {
  set_sampler(s);
  add_draws(s, filters(), [&](std::span<float> logits, Batch::Draw&) {
    const float factor = s.below(4) == 0 ? 0 : 1;
    for (float& logit : logits) logit = std::round(logit * factor);
  });
}

// The likeliest token is under the penalty twice, and some rows are all negative.
void penalty(Scenario& s) {
  set_sampler(s);
  add_draws(s, penalties(), [&](std::span<float> logits, Batch::Draw& draw) {
    const float offset = s.below(2) == 0 ? 0 : -8;
    for (float& logit : logits) logit += offset;
    const auto top = static_cast<TokenId>(std::ranges::max_element(logits) - logits.begin());
    const int length = std::array{2, 64, 700, kMaxPenaltyLength}.at(s.below(4));
    draw.recent = {top, top};
    while (std::ssize(draw.recent) < length) draw.recent.push_back(s.below(kLogits / 2));
    std::ranges::rotate(draw.recent, draw.recent.begin() + 1);
  });
}

void non_finite(Scenario& s) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array kSpoilers{Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), 0.0F};
  set_sampler(s);
  add_draws(s, filters(), [&](std::span<float> logits, Batch::Draw&) {
    const int col = std::array{0, s.below(kLogits), kLogits - 1}.at(s.below(3));
    logits[col] = kSpoilers.at(s.below(4));
  });
}

// The last token, which lies past every whole group of lanes, is often the likeliest.
void gpt2_vocabulary(Scenario& s) {
  constexpr int kTokens = 50257;
  constexpr int kWidth = 8;
  std::vector<float> numbers = s.normal(std::size_t{kTokens} * kWidth);
  for (float& number : std::span(numbers).last(kWidth)) number *= 5;
  const Weight head = make_weight("selftest", weight_type("F16"), kTokens, kWidth, numbers);
  s.set_graph([=](Graph& g) {
    const Tensor logits = linear(select_outputs(input(g, kWidth)), head);
    g.keep(logits);
    sample(logits);
  });
  const Settings settings = filters();
  std::size_t turn = 0;
  for (const StepShape shape : {kEightTokens, kEightTokens, kEightTokens, kOneToken, kOneToken}) {
    Batch& batch = s.add_step(shape, {{0, shape.tokens}});
    for (std::int32_t row = 0; row < shape.tokens; ++row) {
      batch.draws.push_back({.row = row, .sampler = with_seed(s, settings[turn++ % settings.size()])});
    }
  }
}

// Each token's logits are a row of a table, so a wrong pending token changes the next draw. All rows favour the same
// few tokens, so that the penalty matters; the first of those has a NaN in its row, and leads to token 0.
void pending(Scenario& s) {
  constexpr std::size_t kFavoured = 6;
  std::vector<float> numbers = s.normal(std::size_t{kVocabulary} * kVocabulary);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] += i % kVocabulary - 1 < kFavoured ? 8 : 0;
  numbers[kVocabulary + 9] = std::numeric_limits<float>::quiet_NaN();
  const Weight table = make_weight("selftest", weight_type("F16"), kVocabulary, kVocabulary, numbers);
  s.set_graph([=](Graph& g) { sample(select_outputs(embed_tokens(g, table))); });

  const SamplerSettings settings{.temperature = 1, .top_k = 5, .repeat_penalty = 1.5F};
  s.add_step(kEightTokens, {{2, 3}, {5, 4}}).draws = {{.row = 2}, {.row = 6}};
  std::array<int, kCache.sequences> drawn{};
  for (int step = 0; step < 40; ++step) {
    Batch& batch = step % 3 == 0 ? s.add_step(kEightTokens, {{5, 1}, {2, 1}}) : s.add_step(kOneToken, {{2, 1}});
    for (Batch::Piece& piece : batch.pieces) {
      piece.tokens = {kPendingToken};
      std::vector<TokenId> recent(std::min(++drawn.at(piece.sequence), kMaxQueuedSteps), kPendingToken);
      recent.insert(recent.begin(), 2);
      const auto row = static_cast<std::int32_t>(batch.draws.size());
      batch.draws.push_back({.row = row, .sampler = with_seed(s, settings), .recent = recent});
    }
  }
}

}  // namespace

void add_sampler_cases(Cases& cases) {
  cases.push_back({"sampler/flat", [](Scenario& s) { spread(s, 0.05F, 0); }});
  cases.push_back({"sampler/ordinary", [](Scenario& s) { spread(s, 2, -100); }});
  cases.push_back({"sampler/peaked", [](Scenario& s) { spread(s, 15, 50); }});
  cases.push_back({"sampler/ties", ties});
  cases.push_back({"sampler/penalty", penalty});
  cases.push_back({"sampler/non-finite", non_finite});
  cases.push_back({"sampler/50257-tokens", gpt2_vocabulary});
  cases.push_back({"sampler/pending", pending});
}

}  // namespace scoria::selftest
