#include "engine/generator.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "engine/drafting/speculator.hpp"
#include "engine/host_draws.hpp"
#include "engine/host_sampler.hpp"

namespace scoria {
namespace {

// One prompt may overflow a sound model. If replies keep failing with no good token between, the device is suspect.
constexpr int kMostSpoiltInARow = 3;

}  // namespace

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

void Generator::recover() {
  scheduler_->drop_started();
  try {
    runner_.recover();
  } catch (...) {
    reset();
    throw;
  }
}

bool Generator::is_stale() const {
  return runner_.model().files().has_changed() || (speculator_ && speculator_->drafter().is_stale());
}

std::span<const Update> Generator::advance() {
  if (!healthy()) recover();
  try {
    fill_queue();
    return scheduler_->steps_in_flight() == 0 ? std::span<const Update>() : with_ids(complete_oldest_step());
  } catch (...) {
    // What the cache holds is no longer known. A failure that ends no request and asks for no cure would come again.
    scheduler_->has_started_any() || !healthy() ? scheduler_->drop_started() : reset();
    throw;
  }
}

std::span<const Update> Generator::complete_oldest_step() {
  const auto in_flight = static_cast<std::uint64_t>(scheduler_->steps_in_flight());
  const std::span<const HostRow> host_rows = in_flight == 1 ? scheduler_->host_rows() : std::span<const HostRow>();
  if (!host_rows.empty()) {
    if (!host_draws_) host_draws_ = std::make_unique<HostDraws>(layout().by_role);
    host_draws_->prepare(host_rows);
  }
  std::span<const TokenId> sampled = runner_.wait(ticket_of(submitted_ - in_flight));
  const bool has_non_finite = std::ranges::count(sampled, kNonFiniteLogits) > 0;  // and not just a sampler's failure
  if (!host_rows.empty()) sampled = host_draws_->draw(host_rows, sampled, runner_);
  if (speculator_ && runner_.model().has_draft_head()) speculator_->drafter().follow(runner_, scheduler_->shares());

  const std::span<const Update> updates = scheduler_->complete_step(sampled);
  if (std::ranges::any_of(updates, [](const Update& update) { return update.ending != Ending::non_finite_logits; })) {
    spoilt_in_a_row_ = 0;
  } else if (has_non_finite && !updates.empty() && ++spoilt_in_a_row_ == kMostSpoiltInARow) {
    spoilt_in_a_row_ = 0;
    runner_.distrust();
    fail_on_non_finite_logits();
  }
  return updates;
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
