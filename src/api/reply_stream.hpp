#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <scoria/events.hpp>
#include <vector>

#include "engine/request.hpp"
#include "text/reply/reply_parser.hpp"
#include "text/tokenizer/detokenizer.hpp"

namespace scoria::detail {

class LoadedModel;

// Turns one request's tokens into events.
class ReplyStream {
 public:
  ReplyStream(std::shared_ptr<LoadedModel> model, Request request, TextPosition position, ReplyParser parser);
  ~ReplyStream();
  ReplyStream(const ReplyStream&) = delete;
  ReplyStream& operator=(const ReplyStream&) = delete;

  // As in Reply.
  const Event* next();
  void cancel() noexcept { cancelled_ = true; }

  // For the model, which may be running on behalf of another stream.
  RequestId request() const { return request_; }
  bool cancelled() const { return cancelled_; }
  void receive(const Update& update);
  void receive(std::exception_ptr failure) { failure_ = std::move(failure); }

 private:
  using Clock = std::chrono::steady_clock;

  // These add the events that have become complete, which may be none.
  void make_progress();
  void take(const Update& update);
  void finish(FinishReason reason);

  void close();

  std::shared_ptr<LoadedModel> model_;
  Detokenizer detokenizer_;
  ReplyParser parser_;
  FinishEvent summary_;
  Clock::time_point start_ = Clock::now();
  RequestId request_;
  bool generating_ = true;
  std::atomic<bool> cancelled_ = false;
  std::vector<Update> inbox_;
  std::size_t taken_ = 0;  // of the inbox
  std::exception_ptr failure_;
  std::vector<Event> events_;
  std::size_t given_ = 0;  // of the events
};

}  // namespace scoria::detail
