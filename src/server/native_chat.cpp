// POST /scoria/chat: OpenAI's request, answered with the engine's own events.
#include <utility>

#include "server/chat_fields.hpp"
#include "server/chat_parts.hpp"
#include "server/or_null.hpp"
#include "server/reply_fields.hpp"
#include "server/routes.hpp"
#include "trust/sandbox.hpp"

namespace scoria::server {
namespace {

Json word_call(const ToolCallPiece& call) {
  Json worded{{"index", call.index}};
  if (!call.name.empty()) worded.update({{"id", make_call_id()}, {"name", call.name}});
  worded["arguments"] = call.arguments;
  return worded;
}

Json word_finish(const ReplySummary& summary, const std::string& root) {
  return {{"reason", name_of(summary.reason)},
          {"prompt_tokens", summary.prompt_tokens},
          {"cached_tokens", summary.cached_tokens},
          {"generated_tokens", summary.generated_tokens},
          {"prompt_seconds", summary.prompt_seconds},
          {"generation_seconds", summary.generation_seconds},
          {"seed", summary.seed},
          {"model_root", root},
          {"sandbox", trust::sandbox_state().summary()},
          {"record_id", or_null(summary.record_id)}};
}

class NativeWire final : public Wire {
 public:
  explicit NativeWire(const Service& service) : tokenizer_(service.text().tokenizer()), root_(service.root()) {}

  Json whole(std::span<const Portion> replies) override {
    const Portion& reply = replies.front();
    Json calls = Json::array();
    for (const ToolCallPiece& call : reply.calls) calls.push_back(word_call(call));
    return {{"text", reply.text},
            {"reasoning", reply.reasoning},
            {"tool_calls", std::move(calls)},
            {"logprobs", chat_logprobs(reply.scores, tokenizer_)},
            {"finish", word_finish(*reply.finish, root_)}};
  }

  std::string stream(std::size_t /*reply*/, const Portion& portion) override {
    std::string events;
    const auto add = [&](std::string_view name, const Json& data) {
      events += server_sent_event(json_text(data), name);
    };
    for (const Json& entry : chat_logprobs(portion.scores, tokenizer_)) add("logprob", entry);
    if (!portion.reasoning.empty()) add("reasoning", {{"text", portion.reasoning}});
    if (!portion.text.empty()) add("text", {{"text", portion.text}});
    for (const ToolCallPiece& call : portion.calls) add("tool_call", word_call(call));
    if (portion.finish) add("finish", word_finish(*portion.finish, root_));
    return events;
  }

  std::string end_stream(std::span<const Portion> /*last_portions*/) override { return {}; }
  std::string fail_stream(const HttpError& error) override { return server_sent_event(error.body(), "error"); }

 private:
  Tokenizer tokenizer_;
  std::string root_;
};

}  // namespace

Generation native_chat(RequestBody& body, const Offer& offer) {
  refuse_unless(body["n"], "1");
  return {.tasks = read_chat_tasks(body, offer),
          .wire = std::make_unique<NativeWire>(offer.service),
          .streams = body["stream"].flag().value_or(true)};
}

}  // namespace scoria::server
