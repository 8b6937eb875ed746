#include "api/submission.hpp"

namespace scoria {

std::span<NumberedEvent> Submission::take(std::chrono::milliseconds patience) {
  try {
    if (mailbox_->ask()) dispatcher_.wake();
    mailbox_->take(patience, events_);
    if (mailbox_->cancelled()) keep_only_summaries();
    if (recordings_.empty()) return events_;
    for (auto& [reply, event] : events_) recordings_[reply].observe(event);
    std::erase_if(events_, [](const NumberedEvent& one) { return std::holds_alternative<TokenEvent>(one.event); });
    return events_;
  } catch (...) {
    mailbox_->abandon();
    for (Recording& recording : recordings_) recording.note_failure();
    throw;
  }
}

// The model may be far ahead of a reader, and even done. What it made meanwhile is neither handed out nor recorded.
void Submission::keep_only_summaries() {
  std::erase_if(events_, [](const NumberedEvent& one) { return !std::holds_alternative<ReplySummary>(one.event); });
  for (NumberedEvent& one : events_) std::get<ReplySummary>(one.event).reason = FinishReason::cancelled;
}

}  // namespace scoria
