#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <scoria/events.hpp>
#include <vector>

#include "api/auditor.hpp"
#include "api/reply_decoder.hpp"

namespace scoria::detail {

class LoadedModel;

// A reply that runs the model on its reader's thread, whenever it lacks an event.
class ReplyStream {
 public:
  // `request` and `reading` must give only the public kinds of event.
  ReplyStream(std::shared_ptr<LoadedModel> model, Request request, Reading reading);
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
  // Adds the events that have become complete, which may be none.
  void make_progress();
  void close();

  std::shared_ptr<LoadedModel> model_;
  std::optional<Recording> recording_;
  ReplyDecoder decoder_;
  RequestId request_;
  bool generating_ = true;
  std::atomic<bool> cancelled_ = false;
  std::vector<Update> inbox_;
  std::size_t taken_ = 0;  // of the inbox
  std::exception_ptr failure_;
  std::vector<ReplyEvent> events_;
  std::size_t given_ = 0;  // of the events
  Event latest_;
};

}  // namespace scoria::detail
