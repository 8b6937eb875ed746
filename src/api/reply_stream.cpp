#include "api/reply_stream.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace scoria::detail {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLongestWait = std::chrono::hours(24);  // a far longer one would overflow the clock

}  // namespace

ReplyStream::ReplyStream(std::shared_ptr<Service> service, Task task) : service_(std::move(service)) {
  const bool reloads = !service_->status().healthy;
  std::vector<Task> tasks;
  tasks.push_back(std::move(task));
  submission_ = service_->submit(std::move(tasks));
  if (!reloads) return;
  // Whoever starts a reply hears whether the device has come back.
  wait();
  if (failure_) std::rethrow_exception(failure_);
}

const Event* ReplyStream::next() {
  wait();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (events_.empty()) return nullptr;
  const auto publish = [&]<typename Kind>(Kind& event) {
    if constexpr (std::is_constructible_v<Event, Kind>) latest_ = std::move(event);
  };
  std::visit(publish, events_.front().event);
  events_ = events_.subspan(1);
  return &latest_;
}

bool ReplyStream::wait_for(milliseconds limit) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  for (milliseconds left = std::max(limit, milliseconds(0)); left.count() >= 0 && !is_ready();) {
    take(std::min(left, kLongestWait));
    left = std::max(limit, milliseconds(0)) - std::chrono::ceil<milliseconds>(Clock::now() - start);
  }
  return is_ready();
}

void ReplyStream::wait() {
  while (!is_ready()) take(kLongestWait);
}

void ReplyStream::take(milliseconds patience) {
  try {
    events_ = submission_->take(patience);
    is_over_ = !events_.empty() && std::holds_alternative<ReplySummary>(events_.back().event);
  } catch (...) {
    failure_ = std::current_exception();
    is_over_ = true;
  }
}

}  // namespace scoria::detail
