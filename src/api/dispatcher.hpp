#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "api/mailbox.hpp"
#include "api/retries.hpp"
#include "engine/generator.hpp"

namespace scoria {

// Runs a generator on a thread of its own, which sleeps while there is no work. Any thread may call its functions.
class Dispatcher {
 public:
  struct Order {
    Request request;
    ReplyDecoder decoder;
    std::shared_ptr<Mailbox> mailbox;
    std::size_t number = 0;
  };

  struct Status {
    Occupancy occupancy;
    bool healthy = true;  // as in Generator
  };

  // Nothing else may run `generator` while this lives. With a `lead`, it runs only while a reader waits for events, and
  // for so many steps more. Without, it also rebuilds a failed device unasked.
  Dispatcher(Generator& generator, std::optional<int> lead)
      : generator_(generator), lead_(lead), thread_([this] { serve(); }) {}
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  // Takes all of the orders, or none if more than `most` would then be unfinished.
  bool submit(std::vector<Order> orders, std::size_t most);

  // Call it once a mailbox is awaited.
  void wake();

  Status status() const;

 private:
  void serve();
  void start(Order& order);
  template <typename Decoding>
  void decode(Order& order, Decoding decoding);
  void drop_unwanted();
  bool is_awaited() const;
  bool has_step_to_run() const;
  void advance();
  void deliver(const Update& update);
  void fail_started(const std::exception& cause);
  void publish();

  Generator& generator_;
  std::optional<int> lead_;
  int spare_steps_ = 0;  // of the lead
  std::map<RequestId, Order> active_;
  std::vector<ReplyEvent> events_;
  Retries retries_;

  mutable std::mutex mutex_;  // guards the members below
  std::condition_variable wake_;
  std::vector<Order> arrivals_;
  std::size_t started_ = 0;  // and not finished
  Status status_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace scoria
