#include "api/reply_stream.hpp"

#include <type_traits>
#include <utility>

#include "api/loaded_model.hpp"

namespace scoria::detail {
namespace {

Reading with_tokens(Reading reading, bool gives_tokens) {
  reading.gives_tokens = gives_tokens;
  return reading;
}

}  // namespace

ReplyStream::ReplyStream(std::shared_ptr<LoadedModel> model, Request request, Reading reading)
    : model_(std::move(model)),
      recording_(model_->record(request)),
      decoder_(model_->text().tokenizer(), request, with_tokens(std::move(reading), recording_.has_value())),
      request_(model_->open(*this, std::move(request))) {}

ReplyStream::~ReplyStream() {
  model_->close(*this);
}

const Event* ReplyStream::next() {
  if (given_ == events_.size()) {
    events_.clear();
    given_ = 0;
    try {
      while (generating_ && events_.empty()) make_progress();
    } catch (...) {
      close();
      events_.clear();
      if (recording_) recording_->note_failure();
      throw;
    }
  }
  if (events_.empty()) return nullptr;
  const auto publish = [&]<typename Kind>(Kind& event) {
    if constexpr (std::is_constructible_v<Event, Kind>) latest_ = std::move(event);
  };
  std::visit(publish, events_[given_++]);
  return &latest_;
}

void ReplyStream::receive(const Update& update) {
  decoder_.count(update);
  inbox_.push_back(update);
}

void ReplyStream::make_progress() {
  if (cancelled_) {
    decoder_.finish(FinishReason::cancelled, events_);
  } else if (taken_ < inbox_.size()) {
    decoder_.take(inbox_[taken_++], events_);
  } else if (failure_) {
    std::rethrow_exception(failure_);
  } else {
    inbox_.clear();
    taken_ = 0;
    model_->advance();
  }
  if (recording_) recording_->observe(events_);
  if (decoder_.finished()) close();
}

void ReplyStream::close() {
  generating_ = false;
  model_->close(*this);
}

}  // namespace scoria::detail
