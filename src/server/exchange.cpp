#include "server/exchange.hpp"

#include <cstdlib>

#include "base/display.hpp"
#include "base/log.hpp"
#include "trust/sandbox.hpp"

namespace scoria::server {
namespace {

void check_body_size(std::uint64_t bytes) {
  if (bytes <= kMaxBodyBytes) return;
  throw HttpError(413, "", fmt::format("The request has more than {}. Send less.", human_size(kMaxBodyBytes)));
}

}  // namespace

Exchange::Exchange(const HttpRequest& request, std::string_view route, Metrics& metrics, BodyBudget& budget,
                   std::atomic<int>& open)
    : subject_(fmt::format("{} {} {}", request.peer, request.method, in_quotes(request.path, 80))),
      route_(route),
      metrics_(metrics),
      open_(open),
      share_(budget) {
  ++open_;
}

Exchange::~Exchange() {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  const std::string tokens = fmt::format(", {} prompt tokens ({} cached), {} generated", totals_.prompt_tokens,
                                         totals_.cached_tokens, totals_.generated_tokens);
  log_info("{} {} in {:.3f} s{}{}{}", subject_, status_, elapsed.count(), offer_ ? ", " + in_quotes(offer_->name) : "",
           totals_.prompt_tokens > 0 ? tokens : "", remarks_);
  metrics_.count_request(route_, status_);
  offer_.reset();
  share_.release();
  --open_;
  open_.notify_all();
}

RequestBody Exchange::read_body(const HttpRequest& request) {
  check_body_size(std::strtoull(request.header("Content-Length").c_str(), nullptr, 10));
  std::string text;
  request.read_body([&](std::string_view piece) {
    check_body_size(text.size() + piece.size());
    share_.hold(piece.size());
    text += piece;
  });
  body_hash_ = trust::Blake3()(text);
  share_.await_turn(text, request.client_left);
  return RequestBody(text);
}

HttpHeaders Exchange::receipt_headers() const {
  HttpHeaders headers{{"Scoria-Sandbox", std::string(trust::sandbox_state().summary())}};
  if (offer_) headers.emplace_back("Scoria-Model-Root", offer_->service.root());
  if (!record_id_.empty()) headers.emplace_back("Scoria-Record-Id", record_id_);
  return headers;
}

void Exchange::note_failure(const HttpError& error) {
  status_ = error.status;
  if (error.status == 500) remarks_ += fmt::format("; {}", error.what());
}

void Exchange::note_reply(const FinishEvent& reply) {
  metrics_.count_reply(reply);
  totals_.prompt_tokens += reply.prompt_tokens;
  totals_.cached_tokens += reply.cached_tokens;
  totals_.generated_tokens += reply.generated_tokens;
}

void Exchange::note_unread_fields(std::string_view names) {
  remarks_ += fmt::format("; unknown fields: {}", names);
}

}  // namespace scoria::server
