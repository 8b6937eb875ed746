#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/auditor.hpp"
#include "api/dispatcher.hpp"

namespace scoria {

// Replies under way, as their reader holds them. Records are signed and written on the reader's thread, so that the
// model never waits for a disk. Destroying it stops the replies.
class Submission {
 public:
  // `recordings` has one for each reply, or none. `dispatcher` must be alive for take().
  Submission(Dispatcher& dispatcher, std::shared_ptr<Mailbox> mailbox, std::vector<Recording> recordings)
      : dispatcher_(dispatcher), mailbox_(std::move(mailbox)), recordings_(std::move(recordings)) {}
  ~Submission() { mailbox_->abandon(); }
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  // The first reply's. Empty without an audit log.
  std::string record_id() const { return recordings_.empty() ? "" : recordings_.front().id(); }

  // As in Mailbox. The events are valid until the next call. Once it has thrown, all replies have stopped.
  std::span<NumberedEvent> take(std::chrono::milliseconds patience);

  // From now on take() gives only the summaries, as cancelled. Safe from any thread, and from a signal handler.
  void cancel() noexcept { mailbox_->cancel(); }

 private:
  void keep_only_summaries();

  Dispatcher& dispatcher_;
  std::shared_ptr<Mailbox> mailbox_;
  std::vector<Recording> recordings_;
  std::vector<NumberedEvent> events_;
};

}  // namespace scoria
