#include "api/mailbox.hpp"

#include <utility>

namespace scoria {

std::vector<NumberedEvent> Mailbox::take(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return !events_.empty() || failure_; });
  if (events_.empty() && failure_) std::rethrow_exception(failure_);
  return std::exchange(events_, {});
}

void Mailbox::post(std::size_t reply, std::vector<ReplyEvent>& events) {
  if (events.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    for (ReplyEvent& event : events) events_.push_back({reply, std::move(event)});
  }
  events.clear();
  changed_.notify_one();
}

void Mailbox::post(std::exception_ptr failure) {
  abandon();
  {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
  }
  changed_.notify_one();
}

}  // namespace scoria
