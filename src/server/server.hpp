#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "server/access.hpp"
#include "server/catalog.hpp"
#include "server/exchange.hpp"
#include "server/request_body.hpp"
#include "server/wire.hpp"

namespace scoria::server {

// Checks who is asking, and hands each request to its route.
class Server {
 public:
  // With no key, anyone may call. `catalog` must outlive it.
  Server(Catalog& catalog, SiteCheck sites, std::optional<ApiKey> key);

  // Answers until `http` is stopped. It takes as many connections as `most_waiting` requests need, and some to spare.
  void run(HttpServer& http, int most_waiting);

  // What run() does with each request. Any thread may call it.
  HttpResponse handle(const HttpRequest& request);

  // From another thread: refuses new requests, and waits for those under way.
  void drain();

  // The replies that a request asks for, without starting them. None for a route that generates nothing.
  static std::vector<Task> tasks_of(std::string_view path, RequestBody& body, const Offer& offer);

 private:
  struct Route;

  static std::span<const Route> routes();
  HttpResponse dispatch(const HttpRequest& request, const Route* route, const std::shared_ptr<Exchange>& exchange);
  HttpResponse clients(const HttpRequest& request);
  HttpResponse health(const HttpRequest& request);
  HttpResponse metrics(const HttpRequest& request);
  HttpResponse native_health(const HttpRequest& request);
  HttpResponse list_models(const HttpRequest& request);
  HttpResponse one_model(const HttpRequest& request);
  HttpResponse openapi(const HttpRequest& request);
  HttpResponse receipt(const HttpRequest& request);
  Json model_list();
  Json describe(const Catalog::Row& model) const;

  Catalog& catalog_;
  SiteCheck sites_;
  std::optional<ApiKey> key_;
  Metrics metrics_;
  BodyBudget bodies_;
  std::int64_t started_at_ = unix_time();
  std::atomic<int> open_exchanges_ = 0;
  std::atomic<bool> draining_ = false;
};

}  // namespace scoria::server
