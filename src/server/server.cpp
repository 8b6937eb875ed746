#include "server/server.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>
#include <variant>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "server/client_settings.hpp"
#include "server/delivery.hpp"
#include "server/routes.hpp"
#include "server/web_page.hpp"
#include "trust/audit_log.hpp"
#include "trust/audit_reader.hpp"
#include "trust/sandbox.hpp"

namespace scoria::server {
namespace {

constexpr std::string_view kOpenApi =
#include "openapi.inc"
    ;

constexpr std::string_view kOpenPath = "/health";
constexpr std::string_view kModelPrefix = "/v1/models/";
constexpr std::string_view kReceiptPrefix = "/scoria/receipts/";
constexpr int kSpareConnections = 512;  // for replies that run, and for clients between two requests

using Describe = Json (*)(const Offer&);
using Answer = Json (*)(RequestBody&, const Offer&);
using Compute = Computation (*)(RequestBody&, const Offer&);
using Generate = Generation (*)(RequestBody&, const Offer&);
using OwnRoute = HttpResponse (Server::*)(const HttpRequest&);

HttpResponse refusal(const HttpError& error, const HttpRequest& request) {
  HttpResponse response{.status = error.status, .body = error.body(request.path)};
  if (error.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (error.status == 429 || error.status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

// A field that nothing has read is one that scoria has never heard of, such as a misspelt one.
HttpResponse with_unread_fields(HttpResponse response, const std::string& names, Exchange& exchange) {
  if (names.empty()) return response;
  exchange.note_unread_fields(names);
  response.headers.emplace_back("Scoria-Unknown-Fields", names);
  return response;
}

}  // namespace

struct Server::Route {
  std::string_view path;  // or the beginning of one, if it ends in a slash
  std::variant<Describe, OwnRoute, Answer, Compute, Generate> handler;
  // Its ids or vectors are of use with one model alone, and the default's would pass unnoticed.
  bool needs_model_name = false;

  bool is_post() const {
    return !std::holds_alternative<Describe>(handler) && !std::holds_alternative<OwnRoute>(handler);
  }
  bool serves(std::string_view asked) const { return path.ends_with('/') ? asked.starts_with(path) : asked == path; }
};

std::span<const Server::Route> Server::routes() {
  static constexpr auto kRoutes = std::to_array<Route>({
      {"/v1/chat/completions", openai_chat},
      {"/v1/completions", openai_completions},
      {"/v1/responses", openai_responses},
      {kMessagesPath, anthropic_messages},
      {"/v1/messages/count_tokens", anthropic_count_tokens},
      {"/completion", llama_cpp_completion},
      {"/infill", llama_cpp_infill},
      {"/v1/embeddings", openai_embeddings, true},
      {"/v1/models", &Server::list_models},
      {kModelPrefix, &Server::one_model},
      {"/scoria/chat", native_chat},
      {"/scoria/clients", &Server::clients},
      {"/scoria/health", &Server::native_health},
      {"/scoria/model", native_model},
      {kReceiptPrefix, &Server::receipt},
      {"/scoria/tokenize", native_tokenize},
      {"/tokenizer_info", tokenizer_info, true},
      {"/tokenize", tokenize, true},
      {"/detokenize", Answer{detokenize}, true},
      {kOpenPath, &Server::health},
      {"/metrics", &Server::metrics},
      {"/openapi.json", &Server::openapi},
  });
  return kRoutes;
}

Server::Server(Catalog& catalog, SiteCheck sites, std::optional<ApiKey> key)
    : catalog_(catalog), sites_(std::move(sites)), key_(std::move(key)) {}

std::vector<Task> Server::tasks_of(std::string_view path, RequestBody& body, const Offer& offer) {
  const auto route = std::ranges::find(routes(), path, &Route::path);
  const Generate* generate = route == routes().end() ? nullptr : std::get_if<Generate>(&route->handler);
  return generate == nullptr ? std::vector<Task>{} : (*generate)(body, offer).tasks;
}

void Server::run(HttpServer& http, int most_waiting) {
  std::vector<std::string> post_paths;
  for (const Route& route : routes()) {
    if (route.is_post()) post_paths.emplace_back(route.path);
  }
  http.run([this](const HttpRequest& request) { return handle(request); }, post_paths,
           most_waiting + kSpareConnections);
}

void Server::drain() {
  draining_ = true;
  for (int open = open_exchanges_; open > 0; open = open_exchanges_) open_exchanges_.wait(open);
}

HttpResponse Server::handle(const HttpRequest& request) {
  const auto found = std::ranges::find_if(routes(), [&](const Route& route) { return route.serves(request.path); });
  const Route* route = found == routes().end() ? nullptr : &*found;
  const auto exchange =
      std::make_shared<Exchange>(request, route == nullptr ? "other" : route->path, metrics_, bodies_, open_exchanges_);
  HttpHeaders cors;
  HttpResponse response;
  try {
    cors = sites_.check(request);
    const bool is_preflight = request.method == "OPTIONS" && !cors.empty();  // a browser sends it with no key
    response = is_preflight ? HttpResponse{.status = 204} : dispatch(request, route, exchange);
    if (response.status != 200) exchange->note_status(response.status);
  } catch (...) {
    const HttpError error = to_http_error(std::current_exception());
    exchange->note_failure(error);
    response = refusal(error, request);
  }
  const bool is_let_in = response.status != 401 && response.status != 403 && request.path != kOpenPath;
  if (route != nullptr && is_let_in && request.method != "OPTIONS")
    std::ranges::move(exchange->receipt_headers(), std::back_inserter(response.headers));
  response.headers.insert(response.headers.end(), cors.begin(), cors.end());
  return response;
}

HttpResponse Server::dispatch(const HttpRequest& request, const Route* route,
                              const std::shared_ptr<Exchange>& exchange) {
  if (std::optional<HttpResponse> file = page_file(request)) return *std::move(file);
  if (key_ && request.path != kOpenPath) check_key(request, *key_);
  if (draining_) throw HttpError(503, "shutting_down", "The server is shutting down. Try another, or again later.");
  if (route == nullptr) {
    throw HttpError(
        404, "unknown_url",
        fmt::format("There is no route {}. An OpenAI client's base URL ends in /v1, and /openapi.json lists "
                    "all routes.",
                    in_quotes(request.path)));
  }
  const std::string method = route->is_post() ? "POST" : "GET";
  if (request.method != method && (route->is_post() || request.method != "HEAD")) {
    HttpResponse response =
        refusal({405, "", fmt::format("{} takes {}, not {}.", route->path, method, request.method)}, request);
    response.headers.emplace_back("Allow", method);
    return response;
  }
  const auto offer_for = [&](std::string_view name) -> const Offer& {
    if (route->needs_model_name && catalog_.rows().size() > 1) {
      if (name.empty())
        throw HttpError(400, "", "The server has several models. Name one as `model`, or serve it alone.", "model");
      catalog_.row(name);  // throws for one that is unknown
    }
    return exchange->hold(catalog_.acquire(name, request.client_left));
  };
  // The body may be large, and the wait for the model long, so it lives only while the route reads it.
  std::string unread;
  const auto read_with = [&](auto read) {
    RequestBody body = exchange->read_body(request);
    const Offer& offer = offer_for(body["model"].present() ? body["model"].string() : request.model);
    if constexpr (std::is_same_v<decltype(read), Generate>) offer.service.check_generates();
    auto result = read(body, offer);
    unread = body.unread();
    return std::pair(std::move(result), &offer);
  };
  const Overloaded call{
      [&](Describe tell) { return HttpResponse{.body = json_text(tell(offer_for(request.model)))}; },
      [&](OwnRoute own) { return (this->*own)(request); },
      [&](Answer answer) { return HttpResponse{.body = json_text(read_with(answer).first)}; },
      [&](Compute compute) {
        const Computation computation = read_with(compute).first;
        exchange->share().release();
        return HttpResponse{.body = json_text(computation(request, *exchange))};
      },
      [&](Generate generate) {
        auto [generation, offer] = read_with(generate);
        generation.keeps_request ? exchange->share().keep_as_parsed() : exchange->share().release();
        return deliver(std::move(generation), offer->service, request, exchange);
      },
  };
  HttpResponse response = std::visit(call, route->handler);
  return with_unread_fields(std::move(response), unread, *exchange);
}

HttpResponse Server::clients(const HttpRequest& request) {
  return {.body = json_text(native_clients(request, model_list()))};
}

HttpResponse Server::health(const HttpRequest& /*request*/) {
  const bool healthy = catalog_.status().healthy;
  return {.status = healthy ? 200 : 503, .body = json_text({{"status", healthy ? "ok" : "unhealthy"}})};
}

HttpResponse Server::metrics(const HttpRequest& /*request*/) {
  return {.content_type = "text/plain; version=0.0.4", .body = metrics_.report(catalog_.status())};
}

HttpResponse Server::native_health(const HttpRequest& /*request*/) {
  const auto [occupancy, healthy] = catalog_.status();
  return {.body = json_text({{"healthy", healthy},
                             {"running", occupancy.running},
                             {"waiting", occupancy.waiting},
                             {"cache_use", occupancy.cache_held},
                             {"sandbox", trust::sandbox_state().json()}})};
}

HttpResponse Server::receipt(const HttpRequest& request) {
  const std::string id = request.path.substr(kReceiptPrefix.size());
  const std::filesystem::path log = trust::default_audit_log();
  try {
    const auto found =
        std::filesystem::exists(log) ? trust::find_receipt(log, id, trust::DeviceKey::load_or_make()) : std::nullopt;
    if (found) return {.body = found->text()};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found) throw;
    throw HttpError(404, "record_not_found", error.what());
  }
  throw HttpError(404, "record_not_found",
                  fmt::format("The audit log has no record {}. Ask for a reply's Scoria-Record-Id once that has ended.",
                              in_quotes(id)));
}

HttpResponse Server::list_models(const HttpRequest& /*request*/) {
  return {.body = json_text(model_list())};
}

Json Server::model_list() {
  Json models = Json::array();
  for (const Catalog::Row& model : catalog_.rows()) models.push_back(describe(model));
  return {{"object", "list"}, {"data", std::move(models)}};
}

HttpResponse Server::one_model(const HttpRequest& request) {
  return {.body = json_text(describe(catalog_.row(request.path.substr(kModelPrefix.size()))))};
}

HttpResponse Server::openapi(const HttpRequest& /*request*/) {
  return {.body = std::string(kOpenApi)};
}

Json Server::describe(const Catalog::Row& model) const {
  Json entry{{"id", model.name}, {"object", "model"}, {"created", started_at_}, {"owned_by", "scoria"}};
  entry["generates"] = model.generates;
  entry["loaded"] = model.is_loaded;
  if (model.context) entry["max_model_len"] = *model.context;
  return entry;
}

}  // namespace scoria::server
