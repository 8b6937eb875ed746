#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <scoria/events.hpp>
#include <span>

#include "api/service.hpp"

namespace scoria::detail {

// One reply of a service, as public events.
class ReplyStream {
 public:
  // The task must give only the public kinds of event.
  ReplyStream(std::shared_ptr<Service> service, Task task);

  // As in Reply.
  const Event* next();
  bool wait_for(std::chrono::milliseconds limit);
  void cancel() noexcept { submission_->cancel(); }

 private:
  bool is_ready() const { return is_over_ || !events_.empty(); }
  void wait();
  void take(std::chrono::milliseconds patience);

  std::shared_ptr<Service> service_;
  std::unique_ptr<Submission> submission_;
  std::span<NumberedEvent> events_;  // taken, and not yet given
  bool is_over_ = false;             // nothing more is to be taken
  std::exception_ptr failure_;       // until it has been thrown
  Event latest_;
};

}  // namespace scoria::detail
