#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "api/auditor.hpp"
#include "api/mailbox.hpp"

namespace scoria {

// Replies under way, as their reader holds them. Records are signed and written on the reader's thread, so that the
// model never waits for a disk. Destroying it stops the replies.
class Submission {
 public:
  // `recordings` has one for each reply, or none.
  Submission(std::shared_ptr<Mailbox> mailbox, std::vector<Recording> recordings)
      : mailbox_(std::move(mailbox)), recordings_(std::move(recordings)) {}
  ~Submission() { mailbox_->abandon(); }
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  // The first reply's. Empty without an audit log.
  std::string record_id() const { return recordings_.empty() ? "" : recordings_.front().id(); }

  // As in Mailbox. Once it has thrown, all replies have stopped.
  std::vector<NumberedEvent> take(std::chrono::milliseconds patience);

 private:
  std::shared_ptr<Mailbox> mailbox_;
  std::vector<Recording> recordings_;
};

}  // namespace scoria
