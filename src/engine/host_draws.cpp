#include "engine/host_draws.hpp"

#include <optional>
#include <utility>

#include "engine/host_sampler.hpp"

namespace scoria {

void HostDraws::prepare(std::span<const HostRow> rows) {
  threads_.for_each(std::ssize(rows), [&](std::size_t index) {
    if (!rows[index].given && !rows[index].follows_guess) rows[index].sampler->prepare();
  });
}

std::span<const TokenId> HostDraws::draw(std::span<const HostRow> rows, std::span<const TokenId> from_device,
                                         Runner& runner) {
  tokens_.assign(from_device.begin(), from_device.end());
  const auto first = static_cast<std::size_t>(rows.front().output);
  const std::vector<float> logits = runner.read_logits({first, static_cast<std::size_t>(rows.back().output) + 1});
  const auto vocabulary = static_cast<std::size_t>(runner.model().config().vocab_size);
  std::vector<std::optional<TokenScore>> scores(rows.size());
  const auto draw_row = [&](std::size_t index) {
    const HostRow& row = rows[index];
    const auto own = std::span(logits).subspan((row.output - first) * vocabulary, vocabulary);
    TokenId& token = tokens_[row.output];
    // A GPU rounds its draw otherwise, so a near tie would go by whether logprobs were asked for.
    const bool keeps_draw = !row.given && by_role_ && row.sampler->only_scores();
    if (token != kNonFiniteLogits && !keeps_draw) token = row.given ? *row.given : row.sampler->draw(own, row.before);
    scores[index] = row.sampler->score(own, token);
    return token;
  };
  // A sampler has state, so it draws along a draft in order, and no further than the guesses are right.
  threads_.for_each(std::ssize(rows), [&](std::size_t index) {
    if (rows[index].follows_guess) return;
    TokenId token = draw_row(index);
    for (++index; index < rows.size() && rows[index].follows_guess && rows[index].before.back() == token; ++index) {
      rows[index].sampler->prepare();
      token = draw_row(index);
    }
  });
  for (std::size_t index = 0; index < rows.size(); ++index) {
    std::optional<TokenScore>& score = scores[index];
    if (!score) continue;
    score->is_of_prompt = rows[index].given.has_value();
    rows[index].sampler->scores.push_back(std::move(*score));
  }
  return tokens_;
}

}  // namespace scoria
