#include "api/reply_stream.hpp"

#include <utility>

#include "api/loaded_model.hpp"

namespace scoria::detail {

ReplyStream::ReplyStream(std::shared_ptr<LoadedModel> model, Request request, TextPosition position)
    : model_(std::move(model)),
      detokenizer_(model_->tokenizer(), position),
      summary_{.prompt_tokens = static_cast<int>(request.prompt.size()), .seed = request.sampling.settings.seed},
      request_(model_->open(*this, std::move(request))) {}

ReplyStream::~ReplyStream() {
  model_->close(*this);
}

const Event* ReplyStream::next() {
  while (state_ == State::generating) {
    if (std::string text = make_progress(); !text.empty()) return &(event_ = TextEvent{std::move(text)});
  }
  if (std::exchange(state_, State::finished) == State::finished) return nullptr;
  return &(event_ = summary_);
}

void ReplyStream::receive(const Update& update) {
  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  if (summary_.generated_tokens++ == 0) summary_.prompt_seconds = elapsed;
  summary_.generation_seconds = elapsed - summary_.prompt_seconds;
  summary_.cached_tokens = update.cached_tokens;
  inbox_.push_back(update);
}

std::string ReplyStream::make_progress() {
  if (cancelled_) return finish(FinishReason::cancelled);
  if (taken_ < inbox_.size()) return take(inbox_[taken_++]);
  if (failure_) {
    close(State::finished);
    std::rethrow_exception(failure_);
  }
  inbox_.clear();
  taken_ = 0;
  model_->advance();
  return {};
}

std::string ReplyStream::take(const Update& update) {
  if (update.ending == Ending::non_finite_logits) {
    close(State::finished);
    fail_on_non_finite_logits();
  }
  if (update.ending == Ending::stop) return finish(FinishReason::stop);
  std::string text = detokenizer_.push(update.token);
  if (update.ending == Ending::length) text += finish(FinishReason::length);
  return text;
}

std::string ReplyStream::finish(FinishReason reason) {
  summary_.reason = reason;
  close(State::finishing);
  return detokenizer_.finish();
}

void ReplyStream::close(State state) {
  state_ = state;
  model_->close(*this);
}

}  // namespace scoria::detail
