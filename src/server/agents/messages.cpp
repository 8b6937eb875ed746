// POST /v1/messages and POST /v1/messages/count_tokens
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "server/agents/block_wire.hpp"
#include "server/agents/messages_request.hpp"
#include "server/agents/translation.hpp"
#include "server/routes.hpp"

namespace scoria::server {
namespace {

// Unlike OpenAI's, its input_tokens leaves out those that were cached.
Json usage_of(const FinishEvent& summary) {
  return {{"input_tokens", summary.prompt_tokens - summary.cached_tokens},
          {"cache_creation_input_tokens", 0},
          {"cache_read_input_tokens", summary.cached_tokens},
          {"output_tokens", summary.generated_tokens}};
}

class MessagesWire final : public BlockWire {
 public:
  MessagesWire(RequestBody& body, const Offer& offer, const Task& task)
      : model_(offer.name), prompt_tokens_(static_cast<int>(task.prompt.size())), max_tokens_(task.options.max_tokens) {
    const Field thinking = body["thinking"];
    shows_thinking_ = !thinking.present() || text_or_empty(thinking["display"]) != "omitted";
  }

  Json whole(std::span<const Portion> replies) override {
    stream(0, replies.front());
    Json message = empty_message(*summary());
    for (const Block& block : blocks()) message["content"].push_back(word(block));
    message.update(ending(replies.front()));
    return message;
  }

  // How much of the prompt is cached shows only at the end.
  std::string begin_stream() override {
    return typed_event("message_start", {{"message", empty_message({.prompt_tokens = prompt_tokens_})}});
  }

  std::string heartbeat() override { return typed_event("ping", Json::object()); }

  std::string end_stream(std::span<const Portion> last_portions) override {
    return typed_event("message_delta", {{"delta", ending(last_portions.front())}, {"usage", usage_of(*summary())}}) +
           typed_event("message_stop", Json::object());
  }

  std::string fail_stream(const HttpError& error) override {
    return server_sent_event(error.body(kMessagesPath), "error");
  }

 private:
  std::string open(const Block& block) override {
    Json empty = word(block);
    if (block.kind == Kind::reasoning) empty["signature"] = "";
    return typed_event("content_block_start", {{"index", last_index()}, {"content_block", std::move(empty)}});
  }

  std::string extend(const Block& block, const std::string& text) override {
    if (block.kind == Kind::text) return delta("text_delta", "text", text);
    if (block.kind == Kind::call) return delta("input_json_delta", "partial_json", text);
    return shows_thinking_ ? delta("thinking_delta", "thinking", text) : "";
  }

  std::string close(const Block& block) override {
    return (block.kind == Kind::reasoning ? delta("signature_delta", "signature", signature(block)) : "") +
           typed_event("content_block_stop", {{"index", last_index()}});
  }

  std::string delta(const char* type, const char* key, const std::string& text) const {
    return typed_event("content_block_delta", {{"index", last_index()}, {"delta", {{"type", type}, {key, text}}}});
  }

  Json word(const Block& block) const {
    if (block.kind == Kind::text) return {{"type", "text"}, {"text", block.text}};
    if (block.kind == Kind::reasoning) {
      return {{"type", "thinking"}, {"thinking", shows_thinking_ ? block.text : ""}, {"signature", signature(block)}};
    }
    return {{"type", "tool_use"},
            {"id", "toolu_" + block.id},
            {"name", block.name},
            {"input", parse_arguments(block.text)}};
  }

  std::string signature(const Block& block) const { return pack_reasoning(shows_thinking_ ? "" : block.text); }

  Json empty_message(const FinishEvent& counts) const {
    return {{"id", id_},
            {"type", "message"},
            {"role", "assistant"},
            {"model", model_},
            {"content", Json::array()},
            {"stop_reason", nullptr},
            {"stop_sequence", nullptr},
            {"usage", usage_of(counts)}};
  }

  Json ending(const Portion& last) const {
    const std::string_view reason = stop_reason(last);
    return {{"stop_reason", reason}, {"stop_sequence", reason == "stop_sequence" ? Json(last.stop_string) : Json()}};
  }

  std::string_view stop_reason(const Portion& last) const {
    if (last.finish->reason == FinishReason::length) {
      return last.finish->generated_tokens == max_tokens_ ? "max_tokens" : "model_context_window_exceeded";
    }
    if (std::ranges::count(blocks(), Kind::call, &Block::kind) > 0) return "tool_use";
    return last.stop_string.empty() ? "end_turn" : "stop_sequence";
  }

  std::string id_ = make_id("msg_");
  std::string model_;
  int prompt_tokens_;
  std::optional<int> max_tokens_;
  bool shows_thinking_;
};

// Claude Code reads the two numbers of an overflow, to see how much it has to drop.
std::vector<Task> read_tasks(RequestBody& body, const Offer& offer, const ChatExtras& extras) {
  const auto with_numbers = [&](const Error& error, std::size_t tokens) {
    return HttpError(400, kOverflowCode,
                     fmt::format("{} tokens > {} maximum. {}", tokens, offer.service.context() - 1, error.what()));
  };
  try {
    return read_chat_tasks(body, offer, extras);
  } catch (const PromptOverflow& overflow) {
    throw with_numbers(overflow, overflow.tokens());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::context_overflow) throw;
    throw with_numbers(error, tokenize_chat(body, offer, extras).size());  // it was refused by its bytes, uncounted
  }
}

}  // namespace

Generation anthropic_messages(RequestBody& body, const Offer& offer) {
  const ChatExtras extras = translate_messages_request(body, offer);
  const bool only_warms_cache = read_max_tokens(body["max_tokens"]) == 0;
  if (only_warms_cache) take_field(body, "max_tokens");

  Generation generation{.tasks = read_tasks(body, offer, extras), .streams = body["stream"].flag().value_or(false)};
  Task& task = generation.tasks.front();
  if (only_warms_cache) task.options.max_tokens = 0;
  task.reading.stops = read_stops(body.either("stop_sequences", "stop"));
  generation.wire = std::make_unique<MessagesWire>(body, offer, task);
  return generation;
}

Json anthropic_count_tokens(RequestBody& body, const Offer& offer) {
  const ChatExtras extras = translate_messages_request(body, offer);
  for (const char* key : {"parallel_tool_calls", "response_format"}) body[key];  // no template sees them
  return {{"input_tokens", tokenize_chat(body, offer, extras).size()}};
}

}  // namespace scoria::server
