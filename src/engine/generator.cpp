#include "engine/generator.hpp"

#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "engine/drafting/speculator.hpp"
#include "engine/host_sampler.hpp"

namespace scoria {

Generator::Generator(Runner runner, const CacheLayout& layout, const CacheShape& cache)
    : runner_(std::move(runner)), slots_(cache.sequences), scheduler_(std::make_unique<Scheduler>(layout, cache)) {}

Generator::Generator(Generator&& other) noexcept = default;
Generator::~Generator() = default;

void Generator::speculate(std::unique_ptr<Drafter> drafter, std::optional<int> fixed_length) {
  speculator_ = drafter ? std::make_unique<Speculator>(std::move(drafter), fixed_length) : nullptr;
}

void Generator::check(const Request& request) const {
  const Model& model = runner_.model();
  check_prompt_length(request.prompt.size(), model.context(), model.config());
  check_token_ids(request.prompt, model.config(), model.kept_tokens());
  if (request.host_sampler) request.host_sampler->check(model.kept_tokens());
  if (request.max_tokens < 1) {
    fail(ErrorKind::invalid_argument, "The most tokens for a reply must be 1 or more, not {}.", request.max_tokens);
  }
}

RequestId Generator::start(Request request) {
  check(request);
  if (!healthy()) {
    reset();
    runner_.recover();
  }
  if (const KeptTokens& kept = runner_.model().kept_tokens(); kept.is_pruned()) {
    request.prompt = kept.rows_of(request.prompt);
    request.stop_tokens = kept.rows_of(request.stop_tokens);
    if (request.host_sampler) request.host_sampler->take_rows_of(kept);
  }
  if (!runner_.takes_pending_tokens()) request.run_ahead = 0;
  return scheduler_->add(std::move(request));
}

std::span<const Update> Generator::with_ids(std::span<const Update> updates) {
  const KeptTokens& kept = runner_.model().kept_tokens();
  if (!kept.is_pruned()) return updates;
  renumbered_.assign(updates.begin(), updates.end());
  for (Update& update : renumbered_) update.token = kept.id_of(update.token);
  return renumbered_;
}

void Generator::fill_queue() {
  while (scheduler_->steps_in_flight() < runner_.queue_depth()) {
    if (speculator_ && speculator_->ask_for_drafts(*scheduler_, runner_) && scheduler_->steps_in_flight() > 0) return;
    const Step* step = scheduler_->plan_step();
    if (step == nullptr) return;
    if (speculator_) speculator_->drafter().draft(runner_, *step, scheduler_->shares());
    ticket_of(submitted_++) = runner_.submit(*step);
  }
}

std::span<const Update> Generator::advance() {
  try {
    fill_queue();
    const auto in_flight = static_cast<std::uint64_t>(scheduler_->steps_in_flight());
    if (in_flight == 0) return {};
    const Ticket oldest = ticket_of(submitted_ - in_flight);
    const bool needs_host = in_flight == 1 && !scheduler_->host_rows().empty();
    const std::span<const TokenId> sampled = needs_host ? wait_and_sample_on_host(oldest) : runner_.wait(oldest);
    if (speculator_ && runner_.model().has_draft_head()) speculator_->drafter().follow(runner_, scheduler_->shares());
    return with_ids(scheduler_->complete_step(sampled));
  } catch (...) {
    reset();  // what the cache holds is no longer known
    throw;
  }
}

std::span<const TokenId> Generator::wait_and_sample_on_host(Ticket ticket) {
  if (!host_threads_) host_threads_ = std::make_unique<ThreadPool>();
  const std::span<const HostRow> rows = scheduler_->host_rows();
  host_threads_->for_each(std::ssize(rows), [&](std::int64_t index) {
    if (!rows[index].given && !rows[index].follows_guess) rows[index].sampler->prepare();
  });
  const std::span<const TokenId> from_device = runner_.wait(ticket);
  sampled_.assign(from_device.begin(), from_device.end());

  const auto first = static_cast<std::size_t>(rows.front().output);
  const std::vector<float> logits = runner_.read_logits({first, static_cast<std::size_t>(rows.back().output) + 1});
  const auto vocabulary = static_cast<std::size_t>(runner_.model().config().vocab_size);
  std::vector<std::optional<TokenScore>> scores(rows.size());
  const auto draw = [&](std::size_t index) {
    const HostRow& row = rows[index];
    const auto own = std::span(logits).subspan((row.output - first) * vocabulary, vocabulary);
    TokenId& token = sampled_[row.output];
    // A GPU rounds its draw otherwise, so a near tie would go by whether logprobs were asked for.
    const bool keeps_draw = !row.given && layout().by_role && row.sampler->only_scores();
    if (token != kNonFiniteLogits && !keeps_draw) token = row.given ? *row.given : row.sampler->draw(own, row.before);
    scores[index] = row.sampler->score(own, token);
    return token;
  };
  // A sampler has state, so it draws along a draft in order, and no further than the guesses are right.
  host_threads_->for_each(std::ssize(rows), [&](std::size_t index) {
    if (rows[index].follows_guess) return;
    TokenId token = draw(index);
    for (++index; index < rows.size() && rows[index].follows_guess && rows[index].before.back() == token; ++index) {
      rows[index].sampler->prepare();
      token = draw(index);
    }
  });
  for (std::size_t index = 0; index < rows.size(); ++index) {
    std::optional<TokenScore>& score = scores[index];
    if (!score) continue;
    score->is_of_prompt = rows[index].given.has_value();
    rows[index].sampler->scores.push_back(std::move(*score));
  }
  return sampled_;
}

std::vector<TokenId> Generator::complete(Request request) {
  start(std::move(request));
  std::vector<TokenId> reply;
  while (!idle()) {
    for (const Update& update : advance()) {
      if (update.ending == Ending::non_finite_logits) fail_on_non_finite_logits();
      reply.push_back(update.token);
    }
  }
  return reply;
}

void fail_on_non_finite_logits() {
  fail(ErrorKind::device,
       "The model computed logits that are not finite. Try --precision exact; if that fails too, its weights are "
       "damaged.");
}

}  // namespace scoria
