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
  // Notes that the reader wants events, if there are none. That holds until some are posted, and is what it returns.
  bool ask();
  bool is_awaited() const { return awaited_; }

  // Waits for events, but no longer than `patience`, and puts them in the place of `events`. Once those before a
  // failure have been taken, throws that.
  void take(std::chrono::milliseconds patience, std::vector<NumberedEvent>& events);

  // Moves the events in.
  void post(std::size_t reply, std::vector<ReplyEvent>& events);
  void post(std::exception_ptr failure);

  // The replies stop before the next step. A failure of one has the same effect.
  void abandon() { abandoned_ = true; }
  bool abandoned() const { return abandoned_; }

  // Likewise, but each gets its summary. Safe from a signal handler.
  void cancel() noexcept { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<NumberedEvent> events_;
  std::exception_ptr failure_;
  std::atomic<bool> awaited_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace scoria
