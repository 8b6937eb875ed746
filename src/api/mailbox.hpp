#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "api/reply_decoder.hpp"

namespace scoria {

struct NumberedEvent {
  std::size_t reply = 0;  // its task's place among those that were submitted together
  ReplyEvent event;
};

// Carries the events of some replies from the model's thread to their reader's.
class Mailbox {
 public:
  // Waits for events, but no longer than `patience`. Once those before a failure have been taken, throws that.
  std::vector<NumberedEvent> take(std::chrono::milliseconds patience);

  // Moves the events in.
  void post(std::size_t reply, std::vector<ReplyEvent>& events);
  void post(std::exception_ptr failure);

  // The replies stop before the next step. A failure of one has the same effect.
  void abandon() { abandoned_ = true; }
  bool abandoned() const { return abandoned_; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<NumberedEvent> events_;
  std::exception_ptr failure_;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace scoria
