#include "api/submission.hpp"

namespace scoria {

std::vector<NumberedEvent> Submission::take(std::chrono::milliseconds patience) {
  try {
    std::vector<NumberedEvent> events = mailbox_->take(patience);
    if (recordings_.empty()) return events;
    for (auto& [reply, event] : events) recordings_[reply].observe(event);
    std::erase_if(events, [](const NumberedEvent& one) { return std::holds_alternative<TokenEvent>(one.event); });
    return events;
  } catch (...) {
    mailbox_->abandon();
    for (Recording& recording : recordings_) recording.note_failure();
    throw;
  }
}

}  // namespace scoria
