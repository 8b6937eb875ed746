#pragma once

#include <memory>
#include <scoria/events.hpp>
#include <string>
#include <string_view>

#include "api/dispatcher.hpp"

namespace scoria::server {

// What /metrics shows. Any thread may call its functions.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // `route` is one of the server's own names, and never a client's text.
  void count_request(std::string_view route, int status);
  void count_reply(const FinishEvent& reply);

  // In Prometheus's text format.
  std::string report(const Dispatcher::Status& status);

 private:
  struct Instruments;

  std::unique_ptr<Instruments> instruments_;
};

}  // namespace scoria::server
