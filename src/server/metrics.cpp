#include "server/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <mutex>

namespace scoria::server {

using namespace prometheus;

struct Metrics::Instruments {
  Family<Counter>& counters(const std::string& name, const std::string& help) {
    return BuildCounter().Name("scoria_" + name + "_total").Help(help).Register(registry);
  }
  Gauge& gauge(const std::string& name, const std::string& help) {
    return BuildGauge().Name("scoria_" + name).Help(help).Register(registry).Add({});
  }
  Histogram& seconds(const std::string& name, const std::string& help) {
    const Histogram::BucketBoundaries bounds{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 100};
    return BuildHistogram().Name("scoria_" + name + "_seconds").Help(help).Register(registry).Add({}, bounds);
  }

  Registry registry;
  std::mutex reporting;
  Family<Counter>& requests = counters("requests", "Requests, by route and status; 499 if the client left");
  Counter& prompt_tokens = counters("prompt_tokens", "Of finished replies, cached ones included").Add({});
  Counter& cached_tokens = counters("cached_tokens", "Prompt tokens that did not have to be computed").Add({});
  Counter& generated_tokens = counters("generated_tokens", "Of finished replies").Add({});
  Counter& drafted_tokens = counters("drafted_tokens", "That speculation guessed, in finished replies").Add({});
  Counter& accepted_tokens = counters("accepted_tokens", "Drafted tokens that were right").Add({});
  Counter& pauses = counters("pauses", "Times that a reply made way because the cache was full").Add({});
  Gauge& running = gauge("replies_running", "Replies in prefill or decoding");
  Gauge& waiting = gauge("replies_waiting", "Replies in the queue");
  Gauge& cache_use = gauge("cache_use_ratio", "The share of the KV cache that replies and cached prefixes hold");
  Gauge& healthy = gauge("healthy", "0 from a failure of the device until the model is loaded again");
  Histogram& first_token = seconds("time_to_first_token", "From a request to its first token, the queue included");
  Histogram& per_token = seconds("time_per_token", "A reply's mean time from one token to the next");
};

Metrics::Metrics() : instruments_(std::make_unique<Instruments>()) {}
Metrics::~Metrics() = default;

void Metrics::count_request(std::string_view route, int status) {
  instruments_->requests.Add({{"route", std::string(route)}, {"status", std::to_string(status)}}).Increment();
}

void Metrics::count_reply(const FinishEvent& reply) {
  Instruments& all = *instruments_;
  all.prompt_tokens.Increment(reply.prompt_tokens);
  all.cached_tokens.Increment(reply.cached_tokens);
  all.generated_tokens.Increment(reply.generated_tokens);
  all.drafted_tokens.Increment(reply.drafted_tokens);
  all.accepted_tokens.Increment(reply.accepted_tokens);
  all.first_token.Observe(reply.prompt_seconds);
  if (reply.generated_tokens > 1) all.per_token.Observe(reply.generation_seconds / (reply.generated_tokens - 1));
}

std::string Metrics::report(const Dispatcher::Status& status) {
  Instruments& all = *instruments_;
  const std::scoped_lock lock(all.reporting);
  all.running.Set(status.occupancy.running);
  all.waiting.Set(status.occupancy.waiting);
  all.cache_use.Set(status.occupancy.cache_held);
  all.healthy.Set(status.healthy ? 1 : 0);
  all.pauses.Increment(std::max(0.0, static_cast<double>(status.occupancy.pauses) - all.pauses.Value()));
  return TextSerializer().Serialize(all.registry.Collect());
}

}  // namespace scoria::server
