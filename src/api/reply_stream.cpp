#include "api/reply_stream.hpp"

#include <utility>

#include "api/loaded_model.hpp"

namespace scoria::detail {

ReplyStream::ReplyStream(std::shared_ptr<LoadedModel> model, Request request, TextPosition position, ReplyParser parser)
    : model_(std::move(model)),
      detokenizer_(model_->tokenizer(), position),
      parser_(std::move(parser)),
      summary_{.prompt_tokens = static_cast<int>(request.prompt.size()), .seed = request.sampling.settings.seed},
      request_(model_->open(*this, std::move(request))) {}

ReplyStream::~ReplyStream() {
  model_->close(*this);
}

const Event* ReplyStream::next() {
  if (given_ == events_.size()) {
    events_.clear();
    given_ = 0;
    while (generating_ && events_.empty()) make_progress();
  }
  return events_.empty() ? nullptr : &events_[given_++];
}

void ReplyStream::receive(const Update& update) {
  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  if (summary_.generated_tokens++ == 0) summary_.prompt_seconds = elapsed;
  summary_.generation_seconds = elapsed - summary_.prompt_seconds;
  summary_.cached_tokens = update.cached_tokens;
  inbox_.push_back(update);
}

void ReplyStream::make_progress() {
  if (cancelled_) return finish(FinishReason::cancelled);
  if (taken_ < inbox_.size()) return take(inbox_[taken_++]);
  if (failure_) {
    close();
    std::rethrow_exception(failure_);
  }
  inbox_.clear();
  taken_ = 0;
  model_->advance();
}

void ReplyStream::take(const Update& update) {
  if (update.ending == Ending::non_finite_logits) {
    close();
    fail_on_non_finite_logits();
  }
  if (update.ending == Ending::stop) return finish(FinishReason::stop);
  if (const Tokenizer& tokenizer = model_->tokenizer(); tokenizer.is_control(update.token)) {
    parser_.push_control(tokenizer.token_bytes(update.token), events_);
  } else {
    parser_.push_text(detokenizer_.push(update.token), events_);
  }
  if (update.ending == Ending::length) finish(FinishReason::length);
}

void ReplyStream::finish(FinishReason reason) {
  close();
  parser_.push_text(detokenizer_.finish(), events_);
  parser_.finish(events_);
  summary_.reason = reason;
  events_.emplace_back(summary_);
}

void ReplyStream::close() {
  generating_ = false;
  model_->close(*this);
}

}  // namespace scoria::detail
