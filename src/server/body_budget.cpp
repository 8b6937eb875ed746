#include "server/body_budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/display.hpp"
#include "base/system.hpp"
#include "server/http_error.hpp"
#include "server/request_body.hpp"

namespace scoria::server {
namespace {

constexpr std::size_t kMaxHeldBytes = 256'000'000;
constexpr std::size_t kMaxWorkingBytes = kMaxBodyBytes + kMaxBodyBytes / 4;  // others pass beside the largest
constexpr std::size_t kSmallBytes = 64'000;
constexpr std::size_t kLargeBytes = 4'000'000;  // each thread's allocator would keep what such a turn has freed

constexpr std::size_t kWorkPerValue = kMaxBodyBytes / kMaxBodyValues;
constexpr std::size_t kBytesPerParsedValue = 64;

constexpr std::chrono::milliseconds kWatchInterval{20};  // between two looks at a client that waits

}  // namespace

void BodyBudget::Share::hold(std::size_t bytes) {
  const std::scoped_lock lock(budget_.mutex_);
  if (held_ + bytes > kSmallBytes && budget_.held_ + bytes > kMaxHeldBytes) {
    throw HttpError(429, "queue_full",
                    fmt::format("The server holds at most {} of requests, and is full. Try again shortly.",
                                human_size(kMaxHeldBytes)));
  }
  held_ += bytes;
  budget_.held_ += bytes;
}

void BodyBudget::Share::await_turn(std::string_view body, const std::function<bool()>& gave_up) {
  // Those in strings count too, since a call's arguments are JSON in a string.
  values_ = static_cast<std::size_t>(std::ranges::count_if(body, precedes_json_value));
  const std::size_t work = std::min(body.size() + kWorkPerValue * values_, kMaxBodyBytes);
  if (work <= kSmallBytes) return;
  std::unique_lock lock(budget_.mutex_);
  while (budget_.working_ + work > kMaxWorkingBytes) {
    if (gave_up()) throw HttpError(499, "", "The client left while its request waited to be read.");
    budget_.turn_ended_.wait_for(lock, kWatchInterval);
  }
  budget_.working_ += working_ = work;
}

void BodyBudget::Share::keep_as_parsed() {
  hold(kBytesPerParsedValue * values_);
  end_turn();
}

void BodyBudget::Share::release() {
  end_turn();
  const std::scoped_lock lock(budget_.mutex_);
  budget_.held_ -= std::exchange(held_, 0);
}

void BodyBudget::Share::end_turn() {
  if (working_ == 0) return;
  if (working_ >= kLargeBytes) release_free_memory();
  const std::scoped_lock lock(budget_.mutex_);
  budget_.working_ -= std::exchange(working_, 0);
  budget_.turn_ended_.notify_all();
}

}  // namespace scoria::server
