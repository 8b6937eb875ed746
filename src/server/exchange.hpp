#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

#include "server/body_budget.hpp"
#include "server/http.hpp"
#include "server/http_error.hpp"
#include "server/metrics.hpp"
#include "server/request_body.hpp"
#include "server/wire.hpp"

namespace scoria::server {

// One request, from its arrival to the end of its stream, when it is logged and counted. The log gets no text of a
// request's or a reply's, and so no message of a refusal either, since that may quote some.
class Exchange {
 public:
  // It counts itself in `open` while it lives. `route` must outlive it.
  Exchange(const HttpRequest& request, std::string_view route, Metrics& metrics, BodyBudget& budget,
           std::atomic<int>& open);
  ~Exchange();
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  // The model stays loaded until the exchange ends.
  const Offer& hold(std::shared_ptr<const Offer> offer) { return *(offer_ = std::move(offer)); }

  // Reads the request's body, of which a record holds the hash. Other large requests may have to wait until its share
  // of the budget is given back.
  RequestBody read_body(const HttpRequest& request);
  BodyBudget::Share& share() { return share_; }
  RequestSource source() const { return {std::string(route_), body_hash_}; }

  // What has answered: the sandbox, and the model and the record if there are any.
  HttpHeaders receipt_headers() const;

  void note_record(std::string id) { record_id_ = std::move(id); }
  void note_status(int status) { status_ = status; }
  void note_departure() { status_ = 499; }  // of the client, as nginx numbers it
  void note_failure(const HttpError& error);
  void note_reply(const FinishEvent& reply);
  void note_unread_fields(std::string_view names);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string subject_;
  std::string_view route_;
  Metrics& metrics_;
  std::atomic<int>& open_;
  std::shared_ptr<const Offer> offer_;
  BodyBudget::Share share_;
  trust::Digest body_hash_{};
  std::string record_id_;
  int status_ = 200;
  FinishEvent totals_;
  std::string remarks_;
};

}  // namespace scoria::server
