// POST /v1/chat/completions
#include <utility>

#include "server/chat_fields.hpp"
#include "server/chat_parts.hpp"
#include "server/openai_wire.hpp"
#include "server/routes.hpp"

namespace scoria::server {
namespace {

Json word_call(const ToolCallPiece& call, bool streams) {
  Json worded = streams ? Json{{"index", call.index}} : Json::object();
  if (!call.name.empty())
    worded.update({{"id", make_call_id()}, {"type", "function"}, {"function", {{"name", call.name}}}});
  worded["function"]["arguments"] = call.arguments;
  return worded;
}

class ChatWire final : public OpenAiWire {
 public:
  ChatWire(RequestBody& body, const Offer& offer, std::span<const Task> tasks)
      : OpenAiWire({"chatcmpl-", "chat.completion", "chat.completion.chunk"}, body, offer),
        tokenizer_(offer.service.text().tokenizer()),
        has_logprobs_(tasks.front().steering.top_logprobs.has_value()),
        replies_(tasks.size()) {}

 private:
  struct SoFar {
    bool has_begun = false;
    bool has_text = false;
    bool has_calls = false;
  };

  Json choice(std::size_t reply, const Portion& portion, bool streams) override {
    SoFar& so_far = replies_[reply];
    so_far.has_text = so_far.has_text || !portion.text.empty();
    so_far.has_calls = so_far.has_calls || !portion.calls.empty();

    Json message = Json::object();
    if (!std::exchange(so_far.has_begun, true))
      message = {{"role", "assistant"}, {"content", nullptr}, {"refusal", nullptr}};
    const bool ends_empty = portion.finish && !so_far.has_text && !so_far.has_calls;  // beside calls, none is null
    if (!portion.text.empty() || ends_empty) message["content"] = portion.text;
    if (!portion.reasoning.empty()) message["reasoning_content"] = portion.reasoning;
    for (const ToolCallPiece& call : portion.calls) message["tool_calls"].push_back(word_call(call, streams));

    const Json logprobs =
        has_logprobs_ ? Json{{"content", chat_logprobs(portion.scores, tokenizer_)}, {"refusal", nullptr}} : Json();
    return {{streams ? "delta" : "message", std::move(message)},
            {"logprobs", logprobs},
            {"finish_reason", finish_reason(portion, so_far.has_calls)}};
  }

  Tokenizer tokenizer_;
  bool has_logprobs_;
  std::vector<SoFar> replies_;
};

}  // namespace

Generation openai_chat(RequestBody& body, const Offer& offer) {
  Generation generation{.tasks = read_chat_tasks(body, offer), .streams = body["stream"].flag().value_or(false)};
  generation.wire = std::make_unique<ChatWire>(body, offer, generation.tasks);
  return generation;
}

}  // namespace scoria::server
