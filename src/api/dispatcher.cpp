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
      wake_.wait(lock, [&] { return stopping_ || !arrivals_.empty() || !generator_.idle(); });
      if (stopping_) return;
      arrivals.swap(arrivals_);
      started_ += arrivals.size();
      status_.occupancy.waiting += static_cast<int>(arrivals.size());
    }
    for (Order& order : arrivals) start(order);
    advance();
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

// Readers hear of an ending only after the status shows it, so that a client's next request finds its place free.
void Dispatcher::advance() {
  std::erase_if(active_, [&](const auto& entry) {
    const bool abandoned = entry.second.mailbox->abandoned();
    if (abandoned) generator_.cancel(entry.first);
    return abandoned;
  });
  try {
    for (const Update& update : generator_.advance()) deliver(update);
    publish();
  } catch (...) {
    generator_.reset();
    const std::map<RequestId, Order> failed = std::exchange(active_, {});
    publish();
    for (const auto& [id, order] : failed) order.mailbox->post(std::current_exception());
  }
}

void Dispatcher::deliver(const Update& update) {
  const auto found = active_.find(update.request);
  if (found == active_.end()) return;  // an earlier token of the same step has ended it
  Order& order = found->second;
  try {
    order.decoder.count(update);
    order.decoder.take(update, events_);
  } catch (...) {
    order.mailbox->post(std::current_exception());
  }
  const std::shared_ptr<Mailbox> mailbox = order.mailbox;
  const std::size_t number = order.number;
  if (order.decoder.finished() || update.ending) {
    generator_.cancel(update.request);  // it may have ended at a stop string
    active_.erase(update.request);
    publish();
  }
  mailbox->post(number, events_);
}

void Dispatcher::publish() {
  const std::scoped_lock lock(mutex_);
  started_ = active_.size();
  status_ = {.occupancy = generator_.occupancy(), .healthy = generator_.healthy()};
}

}  // namespace scoria
