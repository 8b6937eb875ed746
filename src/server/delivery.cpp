#include "server/delivery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/json.hpp"

namespace scoria::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kWatchInterval = 20ms;    // between two looks at a client that gets nothing
constexpr auto kHeartbeatInterval = 5s;  // so that nobody takes a queue or a long prompt for a dead server

// A whole reply is built in memory, at about 400 bytes for each logprob.
void check_logprob_count(std::span<const Task> tasks, int context) {
  constexpr std::int64_t kMostLogprobs = 2'000'000;
  std::int64_t count = 0;
  for (const Task& task : tasks) {
    if (!task.steering.top_logprobs) continue;
    const std::int64_t reply =
        std::min<std::int64_t>(task.options.max_tokens.value_or(context), context - std::ssize(task.prompt));
    count += (reply + (task.scores_prompt ? std::ssize(task.prompt) : 0)) * (*task.steering.top_logprobs + 1);
  }
  if (count <= kMostLogprobs) return;
  throw HttpError(
      400, "",
      fmt::format("The replies could hold {} logprobs, but a body holds {}. Stream them, or lower max_tokens or n.",
                  count, kMostLogprobs),
      "logprobs");
}

class Delivery {
 public:
  Delivery(Generation generation, Service& service, const HttpRequest& request, std::shared_ptr<Exchange> exchange)
      : exchange_(std::move(exchange)),
        wire_(std::move(generation.wire)),
        refusal_(std::move(generation.refusal)),
        client_left_(request.client_left),
        portions_(generation.tasks.size()),
        unfinished_(generation.tasks.size()),
        submission_(service.submit(std::move(generation.tasks), exchange_->source())) {
    if (!submission_) {
      throw HttpError(
          429, "queue_full",
          fmt::format("The server holds at most {} replies, and is full. Try again shortly, or raise --queue.",
                      service.capacity()));
    }
    exchange_->note_record(submission_->record_id());
  }

  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;

  ~Delivery() {
    if (unfinished_ > 0 && submission_) exchange_->note_departure();
  }

  // Empty if the client has left.
  std::string whole() {
    while (unfinished_ > 0) {
      if (client_left_()) return {};
      for (NumberedEvent& event : submission_->take(kWatchInterval)) add(std::move(event));
    }
    return json_text(wire_->whole(portions_));
  }

  void stream(const Send& send) {
    try {
      if (!send(wire_->begin_stream())) return;
      if (refusal_) throw HttpError(*refusal_);
      for (Clock::time_point last_sent = Clock::now(); unfinished_ > 0;) {
        std::string text = next_events();
        if (text.empty() && Clock::now() - last_sent > kHeartbeatInterval) text = wire_->heartbeat();
        if (client_left_() || !send(text)) return;
        if (!text.empty()) last_sent = Clock::now();
      }
      send(wire_->end_stream(portions_));
    } catch (...) {
      submission_.reset();
      const HttpError error = to_http_error(std::current_exception());
      exchange_->note_failure(error);
      send(wire_->fail_stream(error));
    }
  }

 private:
  void add(NumberedEvent event) {
    if (const auto* summary = std::get_if<ReplySummary>(&event.event)) {
      exchange_->note_reply(*summary);
      --unfinished_;
    }
    portions_[event.reply].add(std::move(event.event));
  }

  std::string next_events() {
    std::string text;
    for (NumberedEvent& event : submission_->take(kWatchInterval)) {
      const std::size_t reply = event.reply;
      const bool joins_the_next =
          std::holds_alternative<ScoreEvent>(event.event) || std::holds_alternative<StopEvent>(event.event);
      add(std::move(event));
      if (joins_the_next) continue;
      text += wire_->stream(reply, portions_[reply]);
      portions_[reply] = {.stop_string = portions_[reply].stop_string, .finish = portions_[reply].finish};
    }
    return text;
  }

  std::shared_ptr<Exchange> exchange_;
  std::unique_ptr<Wire> wire_;
  std::optional<HttpError> refusal_;
  std::function<bool()> client_left_;
  std::vector<Portion> portions_;  // what has not been sent, by reply
  std::size_t unfinished_;
  std::unique_ptr<Submission> submission_;  // null after a failure
};

}  // namespace

HttpResponse deliver(Generation generation, Service& service, const HttpRequest& request,
                     std::shared_ptr<Exchange> exchange) {
  const bool streams = generation.streams;
  if (!streams) check_logprob_count(generation.tasks, service.context());
  const auto delivery = std::make_shared<Delivery>(std::move(generation), service, request, std::move(exchange));
  if (!streams) return {.body = delivery->whole()};
  return {.content_type = "text/event-stream",
          .stream = [delivery](const Send& send) { delivery->stream(send); },
          .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}}};  // the latter is for nginx
}

}  // namespace scoria::server
