#include "engine/generator.hpp"

#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"

namespace scoria {

Generator::Generator(Runner runner, const CacheLayout& layout, const CacheShape& cache)
    : runner_(std::move(runner)), scheduler_(std::make_unique<Scheduler>(layout, cache)) {}

RequestId Generator::start(Request request) {
  const Model& model = runner_.model();
  check_prompt_length(request.prompt.size(), model.context(), model.config());
  for (const TokenId token : request.prompt) {
    if (token < 0 || token >= model.config().vocab_size) {
      fail(ErrorKind::bad_file,
           "The prompt holds token {}, but the model has only {}. Check that its tokenizer is its own.", token,
           model.config().vocab_size);
    }
  }
  if (request.max_tokens < 1) {
    fail(ErrorKind::invalid_argument, "The most tokens for a reply must be 1 or more, not {}.", request.max_tokens);
  }
  if (!healthy()) {
    reset();
    runner_.recover();
  }
  return scheduler_->add(std::move(request));
}

std::span<const Update> Generator::advance() {
  try {
    while (scheduler_->steps_in_flight() < runner_.queue_depth()) {
      const Step* step = scheduler_->plan_step();
      if (step == nullptr) break;
      ticket_of(submitted_++) = runner_.submit(*step);
    }
    const auto in_flight = static_cast<std::uint64_t>(scheduler_->steps_in_flight());
    if (in_flight == 0) return {};
    return scheduler_->complete_step(runner_.wait(ticket_of(submitted_ - in_flight)));
  } catch (...) {
    reset();  // what the cache holds is no longer known
    throw;
  }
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
