#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <scoria/events.hpp>
#include <vector>

#include "engine/request.hpp"
#include "text/tokenizer/detokenizer.hpp"

namespace scoria::detail {

class LoadedModel;

// Turns one request's tokens into events.
class ReplyStream {
 public:
  ReplyStream(std::shared_ptr<LoadedModel> model, Request request, TextPosition position);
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
  enum class State : std::uint8_t { generating, finishing, finished };

  // These return the text that has become complete, which may be none.
  std::string make_progress();
  std::string take(const Update& update);
  std::string finish(FinishReason reason);

  void close(State state);

  std::shared_ptr<LoadedModel> model_;
  Detokenizer detokenizer_;
  FinishEvent summary_;
  Clock::time_point start_ = Clock::now();
  RequestId request_;
  State state_ = State::generating;
  std::atomic<bool> cancelled_ = false;
  std::vector<Update> inbox_;
  std::size_t taken_ = 0;  // of the inbox
  std::exception_ptr failure_;
  Event event_;
};

}  // namespace scoria::detail
