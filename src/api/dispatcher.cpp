#include "api/dispatcher.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace scoria {

Dispatcher::~Dispatcher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

bool Dispatcher::submit(std::vector<Order> orders, std::size_t most) {
  {
    const std::scoped_lock lock(mutex_);
    if (started_ + arrivals_.size() + orders.size() > most) return false;
    std::ranges::move(orders, std::back_inserter(arrivals_));
  }
  wake_.notify_one();
  return true;
}

void Dispatcher::wake() {
  const std::scoped_lock lock(mutex_);  // or the thread could miss it between its check and its sleep
  wake_.notify_one();
}

Dispatcher::Status Dispatcher::status() const {
  const std::scoped_lock lock(mutex_);
  Status now = status_;
  now.occupancy.waiting += static_cast<int>(arrivals_.size());
  return now;
}

void Dispatcher::serve() {
  for (std::vector<Order> arrivals;; arrivals.clear()) {
    {
      std::unique_lock lock(mutex_);
      const auto has_work = [&] { return stopping_ || !arrivals_.empty() || has_step_to_run(); };
      if (retries_.next()) {
        wake_.wait_until(lock, *retries_.next(), has_work);
      } else {
        wake_.wait(lock, has_work);
      }
      if (stopping_) return;
      arrivals.swap(arrivals_);
      started_ += arrivals.size();
      status_.occupancy.waiting += static_cast<int>(arrivals.size());
    }
    for (Order& order : arrivals) start(order);
    try {
      drop_unwanted();
      if (has_step_to_run() || retries_.is_due()) advance();
      publish();
    } catch (const std::exception& cause) {
      fail_started(cause);
    }
  }
}

void Dispatcher::start(Order& order) {
  if (order.mailbox->abandoned()) return;
  try {
    const RequestId id = generator_.start(std::move(order.request));
    active_.emplace(id, std::move(order));
  } catch (...) {
    order.mailbox->post(std::current_exception());
  }
}

// A reply that cannot be read fails alone.
template <typename Decoding>
void Dispatcher::decode(Order& order, Decoding decoding) {
  try {
    decoding();
  } catch (...) {
    order.mailbox->post(std::current_exception());
  }
}

void Dispatcher::drop_unwanted() {
  for (auto entry = active_.begin(); entry != active_.end();) {
    Order& order = entry->second;
    if (!order.mailbox->abandoned() && !order.mailbox->cancelled()) {
      ++entry;
      continue;
    }
    generator_.cancel(entry->first);
    if (!order.mailbox->abandoned()) {
      decode(order, [&] { order.decoder.finish(FinishReason::cancelled, events_); });
      order.mailbox->post(order.number, events_);
    }
    entry = active_.erase(entry);
  }
}

bool Dispatcher::is_awaited() const {
  return std::ranges::any_of(active_, [](const auto& entry) { return entry.second.mailbox->is_awaited(); });
}

bool Dispatcher::has_step_to_run() const {
  return !generator_.idle() && (!lead_ || spare_steps_ > 0 || is_awaited());
}

void Dispatcher::advance() {
  if (!generator_.healthy()) {
    generator_.recover();
    retries_.stop();
    publish();
  }
  const std::span<const Update> updates = generator_.advance();
  if (lead_) spare_steps_ = is_awaited() ? *lead_ : spare_steps_ - 1;
  for (const Update& update : updates) deliver(update);
}

// Call it while `cause` is being handled.
void Dispatcher::fail_started(const std::exception& cause) {
  std::map<RequestId, Order> failed;
  for (auto entry = active_.begin(); entry != active_.end();) {
    const auto order = entry++;
    if (generator_.is_waiting(order->first)) continue;
    generator_.cancel(order->first);
    failed.insert(active_.extract(order));
  }
  if (lead_ || generator_.healthy() || generator_.is_stale()) {
    retries_.stop();
  } else {
    retries_.note_failure(cause);
  }
  events_.clear();
  publish();
  for (const auto& [id, order] : failed) order.mailbox->post(std::current_exception());
}

void Dispatcher::deliver(const Update& update) {
  const auto found = active_.find(update.request);
  if (found == active_.end()) return;  // an earlier token of the same step has ended it
  Order& order = found->second;
  decode(order, [&] {
    order.decoder.count(update);
    order.decoder.take(update, events_);
  });
  const std::shared_ptr<Mailbox> mailbox = order.mailbox;
  const std::size_t number = order.number;
  if (order.decoder.finished() || update.ending) {
    generator_.cancel(update.request);  // it may have ended at a stop string
    active_.erase(update.request);
    publish();
  }
  mailbox->post(number, events_);
}

// Readers hear of an ending only after the status shows it, so that a client's next request finds its place free.
void Dispatcher::publish() {
  const std::scoped_lock lock(mutex_);
  started_ = active_.size();
  status_ = {.occupancy = generator_.occupancy(), .healthy = generator_.healthy()};
}

}  // namespace scoria
