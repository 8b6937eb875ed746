// POST /v1/responses
#include <utility>

#include "server/agents/block_wire.hpp"
#include "server/agents/responses_request.hpp"
#include "server/agents/translation.hpp"
#include "server/chat_fields.hpp"
#include "server/routes.hpp"

namespace scoria::server {
namespace {

Json usage_of(const ReplySummary& summary) {
  return {{"input_tokens", summary.prompt_tokens},
          {"input_tokens_details", {{"cached_tokens", summary.cached_tokens}}},
          {"output_tokens", summary.generated_tokens},
          {"output_tokens_details", {{"reasoning_tokens", summary.reasoning_tokens}}},
          {"total_tokens", summary.prompt_tokens + summary.generated_tokens}};
}

// A response with no output yet, which repeats the request's settings.
Json empty_response(RequestBody& body, const Offer& offer) {
  Json response{
      {"id", make_id("resp_")},     {"object", "response"}, {"created_at", unix_time()},     {"model", offer.name},
      {"status", "in_progress"},    {"error", nullptr},     {"incomplete_details", nullptr}, {"output", Json::array()},
      {"usage", nullptr},           {"store", false},       {"tools", Json::array()},        {"tool_choice", "auto"},
      {"parallel_tool_calls", true}};
  for (const char* key : {"instructions", "max_output_tokens", "metadata", "parallel_tool_calls", "reasoning",
                          "temperature", "text", "tool_choice", "tools", "top_p"}) {
    if (body[key].present()) response[key] = body[key].json();
  }
  return response;
}

bool wants_packed_reasoning(const Field& include) {
  bool wants = false;
  for (const Field& wanted : include.elements()) {
    if (wanted.string() == "message.output_text.logprobs") wanted.reject("left out: /v1/chat/completions has logprobs");
    wants = wants || wanted.string() == "reasoning.encrypted_content";
  }
  return wants;
}

// Models sometimes give the one argument another name.
std::string custom_input(const std::string& arguments) {
  const Json parsed = parse_arguments(arguments);
  const auto input = parsed.size() == 1 ? parsed.begin() : parsed.find(kCustomInput);
  return input != parsed.end() && input->is_string() ? input->get<std::string>() : arguments;
}

class ResponsesWire final : public BlockWire {
 public:
  // It reads the request, and then translates it.
  ResponsesWire(RequestBody& body, const Offer& offer)
      : response_(empty_response(body, offer)),
        packs_reasoning_(wants_packed_reasoning(body["include"])),
        tools_(translate_responses_request(body)),
        max_tokens_(read_max_tokens(body.either("max_completion_tokens", "max_tokens"))) {}

  Json whole(std::span<const Portion> replies) override {
    stream(0, replies.front());
    conclude();
    return response_;
  }

  std::string begin_stream() override {
    const std::string created = status_event("created");
    return created + heartbeat();
  }

  // Codex's idle timer does not count comments.
  std::string heartbeat() override { return status_event("in_progress"); }

  // Codex compacts its history after an overflow, but takes an incomplete response for a fault.
  std::string end_stream(std::span<const Portion> /*last_portions*/) override {
    conclude();
    if (!is_cut_off() || summary()->generated_tokens == max_tokens_)
      return status_event(response_["status"].get<std::string>());
    return fail_stream(
        {400, kOverflowCode, "The reply has filled the context. Shorten the input, or raise --context."});
  }

  std::string fail_stream(const HttpError& error) override {
    const std::string usual_code = error.status < 500 ? "invalid_prompt" : "server_error";
    response_["status"] = "failed";
    response_["incomplete_details"] = nullptr;
    response_["error"] = {{"code", error.code == kOverflowCode ? error.code : usual_code}, {"message", error.what()}};
    return status_event("failed");
  }

 private:
  std::string open(const Block& block) override {
    Json empty = item(block, "in_progress");
    if (block.kind == Kind::call) return item_event("output_item.added", empty);
    empty["content"] = Json::array();
    const std::string added = item_event("output_item.added", empty);
    return added + block_event("content_part.added", block, {{"part", part(block)}});
  }

  std::string extend(const Block& block, const std::string& text) override {
    return is_custom(block) ? "" : block_event(subject(block) + ".delta", block, {{"delta", text}});
  }

  std::string close(const Block& block) override {
    const Json& done = response_["output"].emplace_back(item(block, is_cut_off() ? "incomplete" : "completed"));
    std::string events;
    if (is_custom(block)) {  // its input is known only once the arguments are whole
      events += block_event(subject(block) + ".delta", block, {{"delta", done["input"]}});
      events += block_event(subject(block) + ".done", block, {{"input", done["input"]}});
    } else if (block.kind == Kind::call) {
      events +=
          block_event(subject(block) + ".done", block, {{"name", done["name"]}, {"arguments", done["arguments"]}});
    } else {
      events += block_event(subject(block) + ".done", block, {{"text", block.text}});
      events += block_event("content_part.done", block, {{"part", part(block)}});
    }
    return events + item_event("output_item.done", done);
  }

  void conclude() {
    response_["status"] = is_cut_off() ? "incomplete" : "completed";
    if (is_cut_off()) response_["incomplete_details"] = {{"reason", "max_output_tokens"}};
    response_["usage"] = usage_of(*summary());
  }

  bool is_cut_off() const { return summary() && summary()->reason == FinishReason::length; }

  // A call to an unknown tool is passed on, so that the client can tell the model.
  ClientTool tool_of(const Block& call) const {
    const auto known = tools_.find(call.name);
    return known != tools_.end() ? known->second : ClientTool{call.name};
  }

  bool is_custom(const Block& block) const { return block.kind == Kind::call && tool_of(block).is_custom; }

  // What the names of a block's own events begin with.
  std::string subject(const Block& block) const {
    if (block.kind == Kind::call) return is_custom(block) ? "custom_tool_call_input" : "function_call_arguments";
    return block.kind == Kind::text ? "output_text" : "reasoning_text";
  }

  std::string item_id(const Block& block) const {
    if (block.kind == Kind::call) return (is_custom(block) ? "ctc_" : "fc_") + block.id;
    return (block.kind == Kind::text ? "msg_" : "rs_") + block.id;
  }

  Json part(const Block& block) const {
    Json worded{{"type", subject(block)}, {"text", block.text}};
    if (block.kind == Kind::text) worded["annotations"] = Json::array();
    return worded;
  }

  Json item(const Block& block, std::string_view status) const {
    Json worded{{"id", item_id(block)}, {"status", status}};
    if (block.kind == Kind::text) {
      worded.update({{"type", "message"}, {"role", "assistant"}, {"content", Json::array({part(block)})}});
    } else if (block.kind == Kind::reasoning) {
      worded.update({{"type", "reasoning"}, {"summary", Json::array()}, {"content", Json::array({part(block)})}});
      if (packs_reasoning_) worded["encrypted_content"] = pack_reasoning(block.text);
    } else {
      const ClientTool tool = tool_of(block);
      worded.update({{"type", tool.is_custom ? "custom_tool_call" : "function_call"},
                     {"call_id", "call_" + block.id},
                     {"name", tool.name}});
      if (!tool.space.empty()) worded["namespace"] = tool.space;
      worded[tool.is_custom ? "input" : "arguments"] = tool.is_custom ? custom_input(block.text) : block.text;
    }
    return worded;
  }

  std::string status_event(const std::string& name) { return event(name, {{"response", response_}}); }

  std::string item_event(const std::string& name, const Json& worded) {
    return event(name, {{"output_index", last_index()}, {"item", worded}});
  }

  std::string block_event(const std::string& name, const Block& block, Json members) {
    members.update({{"item_id", item_id(block)}, {"output_index", last_index()}});
    if (block.kind != Kind::call) members["content_index"] = 0;
    if (name.starts_with("output_text")) members["logprobs"] = Json::array();
    return event(name, std::move(members));
  }

  std::string event(const std::string& name, Json members) {
    members["sequence_number"] = events_++;
    return typed_event("response." + name, members);
  }

  Json response_;
  bool packs_reasoning_;
  std::map<std::string, ClientTool> tools_;
  std::optional<int> max_tokens_;
  int events_ = 0;
};

}  // namespace

Generation openai_responses(RequestBody& body, const Offer& offer) {
  Generation generation{.wire = std::make_unique<ResponsesWire>(body, offer),
                        .streams = body["stream"].flag().value_or(false),
                        .keeps_request = true};
  try {
    generation.tasks = read_chat_tasks(body, offer);
  } catch (const Error& error) {
    // Codex knows an overflow only as an event.
    if (error.kind() != ErrorKind::context_overflow || !generation.streams) throw;
    generation.refusal = to_http_error(std::current_exception());
  }
  return generation;
}

}  // namespace scoria::server
