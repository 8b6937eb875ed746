#include "text/chat/request_form.hpp"

#include <initializer_list>
#include <string_view>

#include "base/json.hpp"
#include "text/reply/call_syntax.hpp"

namespace scoria {
namespace {

// The call's id has nine characters because Mistral's templates insist on that.
constexpr std::string_view kCallSample = R"({
  "messages": [
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "tool_calls": [
      {"id": "call00001", "type": "function", "function": {"name": "probe", "arguments": {"key": "probe_value"}}}]},
    {"role": "tool", "tool_call_id": "call00001", "name": "probe", "content": "Done"}],
  "tools": [{"type": "function", "function": {"name": "probe", "description": "probe_description", "parameters": {
    "type": "object", "properties": {"key": {"type": "string", "description": "A key"}}, "required": ["key"]}}}]
})";

bool shows(std::string_view prompt, std::string_view word) {
  return prompt.find(word) != std::string_view::npos;
}

std::size_t count_nones(std::string_view prompt) {
  std::size_t count = 0;
  for (auto at = prompt.find("None"); at != std::string_view::npos; at = prompt.find("None", at + 1)) ++count;
  return count;
}

// A template that prints an object where it expected text shows Python's form of it, which is not JSON.
bool shows_call(std::string_view prompt) {
  return shows(prompt, "probe_value") && !shows(prompt, "{'key': 'probe_value'}");
}

class Prober {
 public:
  explicit Prober(const RenderSample& render) : render_(render) {}

  RequestForm probe(const CallSyntax* syntax) {
    probe_roles();
    if (probe_call_form()) {
      probe_replayed_calls();
    } else if (syntax != nullptr && !syntax->tags && !syntax->gemma_notation) {
      form_.conversation.calls_as_content = &syntax->spellings.front();
    }
    form_.conversation.tools_in_system_message =
        is_cured_by(&ConversationForm::tools_in_system_message, call_sample_, "probe_description");
    return form_;
  }

 private:
  // Whether the messages of a conversation with these roles all reach the prompt, in order. The first may stand
  // anywhere.
  bool takes(std::initializer_list<const char*> roles) const {
    Json request = call_sample_;  // for its tools, without which a tool_use template fails
    Json& messages = request["messages"] = Json::array();
    for (const char* role : roles) {
      messages.push_back({{"role", role}, {"content", "probe_" + std::to_string(messages.size())}});
    }
    const std::string prompt = render_(request, {});
    std::size_t at = 0;
    for (std::size_t i = 0; i < messages.size() && at != std::string::npos; ++i) {
      at = prompt.find(messages[i]["content"].get<std::string>(), i < 2 ? 0 : at);
    }
    return at != std::string::npos;
  }

  void probe_roles() {
    if (!takes({"user", "assistant", "user"})) return;  // so a failure would say nothing of the roles
    ConversationForm& form = form_.conversation;
    form.no_first_system = !takes({"system", "user"});
    form.no_later_system = !takes({"system", "user", "assistant", "system", "user"});
    form.system_in_last_message = takes({"user", "assistant"}) && !takes({"system", "user", "assistant"});
    form.alternating_roles = !takes({"user", "user"});
  }

  // Takes the first form in which the call reaches the prompt unspoilt. False if there is none.
  bool probe_call_form() {
    for (const bool as_text : {false, true}) {
      const std::string with_empty = render_(call_sample_, {{.arguments_as_text = as_text, .null_content = false}});
      const std::string with_null = render_(call_sample_, {{.arguments_as_text = as_text, .null_content = true}});
      const bool prints_none = count_nones(with_null) > count_nones(with_empty);
      const bool null_serves = shows_call(with_null) && !(shows_call(with_empty) && prints_none);
      if (!null_serves && !shows_call(with_empty)) continue;
      form_.calls = {.arguments_as_text = as_text, .null_content = null_serves};
      return true;
    }
    return false;
  }

  void probe_replayed_calls() {
    ConversationForm& form = form_.conversation;

    Json long_id = call_sample_;
    long_id["messages"][1]["tool_calls"][0]["id"] = long_id["messages"][2]["tool_call_id"] = "call_with_a_long_id";
    form.nine_character_ids = is_cured_by(&ConversationForm::nine_character_ids, long_id, "probe_value");

    Json reasoned = call_sample_;
    reasoned["messages"][1]["reasoning_content"] = "probe_reasoning";
    form.reasoning_as_thinking = is_cured_by(&ConversationForm::reasoning_as_thinking, reasoned, "probe_reasoning");

    Json two_calls = call_sample_;
    Json& messages = two_calls["messages"];
    Json& calls = messages[1]["tool_calls"];
    calls.push_back(Json(calls[0]));
    calls[1]["id"] = "call00002";
    calls[1]["function"]["arguments"]["key"] = "probe_second";
    messages.push_back(Json(messages[2]));
    messages[3]["tool_call_id"] = "call00002";
    form.one_call_per_message = is_cured_by(&ConversationForm::one_call_per_message, two_calls, "probe_second");
  }

  // Whether `word` reaches the prompt with the remedy, and only with it.
  bool is_cured_by(bool ConversationForm::* remedy, const Json& request, std::string_view word) const {
    RequestForm cured = form_;
    cured.conversation.*remedy = true;
    return !shows(render_(request, form_), word) && shows(render_(request, cured), word);
  }

  const RenderSample& render_;
  Json call_sample_ = parse_json(kCallSample, "The sample");
  RequestForm form_;
};

}  // namespace

RequestForm probe_request_form(const RenderSample& render, const CallSyntax* syntax) {
  return Prober(render).probe(syntax);
}

}  // namespace scoria
