#include "api/mailbox.hpp"

#include <utility>

namespace scoria {

bool Mailbox::ask() {
  const std::scoped_lock lock(mutex_);
  return awaited_ = events_.empty() && !failure_;
}

void Mailbox::take(std::chrono::milliseconds patience, std::vector<NumberedEvent>& events) {
  events.clear();
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return !events_.empty() || failure_; });
  if (events_.empty() && failure_) std::rethrow_exception(failure_);
  events.swap(events_);  // both keep their room, so a steady reply allocates nothing
}

void Mailbox::post(std::size_t reply, std::vector<ReplyEvent>& events) {
  if (events.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    for (ReplyEvent& event : events) events_.push_back({reply, std::move(event)});
    awaited_ = false;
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
