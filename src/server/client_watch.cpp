#include "server/client_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/display.hpp"

namespace scoria::server {
namespace {

constexpr int kLeastBytesPerSecond = 1000;
constexpr std::chrono::microseconds kTimePerByte{1'000'000 / kLeastBytesPerSecond};

}  // namespace

void ClientWatch::note_response(Clock::time_point now) {
  is_answered_ = true;
  deadline_ = now + kPatienceWithClients;
}

void ClientWatch::note_arrival(std::size_t bytes, Clock::time_point now) {
  const Clock::duration earned = kTimePerByte * static_cast<std::int64_t>(is_answered_ ? 0 : bytes);
  deadline_ = std::min(deadline_ + earned, now + kPatienceWithClients);
  if (now <= deadline_) return;
  refuse(408, fmt::format("The request has fallen {} seconds behind a pace of {} a second. Send it faster.",
                          kPatienceWithClients.count(), human_size(kLeastBytesPerSecond)));
}

void ClientWatch::note_text(std::string_view bytes) {
  for (const char byte : bytes) {
    if (!is_in_head_ || refusal_) return;
    ++line_bytes_;
    if (std::exchange(latest_, byte) == '\r' && byte == '\n') {
      is_in_head_ = std::exchange(line_bytes_, 0) > 2;
      if (is_in_head_ && head_lines_++ > kMaxHeaders) {  // the first line is no header
        refuse(431, fmt::format("The request has more than {} headers. Send fewer.", kMaxHeaders));
      }
    }
    if (++head_bytes_ > kMaxHeadBytes) {
      refuse(431, fmt::format("The request's URL and headers have more than {}. Send less, or clear your cookies.",
                              human_size(kMaxHeadBytes)));
    }
  }
}

void ClientWatch::note_silence() {
  refuse(408, fmt::format("The request has paused for {} seconds. Send it whole.", kPatienceWithClients.count()));
}

void ClientWatch::refuse(int status, const std::string& message) {
  if (!refusal_) refusal_.emplace(status, "", message);
}

}  // namespace scoria::server
