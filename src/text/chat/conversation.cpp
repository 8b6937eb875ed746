#include "text/chat/conversation.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "text/jinja/printing.hpp"
#include "text/reply/call_syntax.hpp"

namespace scoria {
namespace {

using jinja::Dict;
using jinja::Items;
using jinja::Value;

// Empty unless the member is a string.
MarkedText text_of(const Dict& dict, std::string_view key) {
  const Value* value = dict.find(key);
  return value != nullptr && value->is_text() ? value->text() : MarkedText();
}

// A tool or a call, without its wrapping.
const Dict& function_of(const Value& item) {
  const Value* function = item.dict().find("function");
  return (function != nullptr ? *function : item).dict();
}

void append_paragraph(MarkedText& text, const MarkedText& paragraph) {
  if (!text.empty() && !paragraph.empty()) text.append("\n\n", Origin::trusted);
  text.append(paragraph);
}

struct Message {
  explicit Message(const Dict& dict)
      : fields(dict), role(text_of(dict, "role").text()), content(text_of(dict, "content")) {
    if (const Value* list = dict.find("tool_calls")) calls = list->items();
  }

  bool is_instruction() const { return role == "system" || role == "developer"; }

  Value to_value() && {
    fields.set("role", {role, Origin::trusted});
    const Value* old_content = fields.find("content");
    if (!content.empty() || old_content == nullptr || !old_content->is_none())
      fields.set("content", std::move(content));
    if (!calls.empty()) fields.set("tool_calls", std::move(calls));
    return std::move(fields);
  }

  Dict fields;  // the members below take the place of theirs
  std::string role;
  MarkedText content;
  Items calls;
};

using Messages = std::vector<Message>;

// Few models were trained on the role "developer", and those take "system" for the same.
void merge_first_instructions(const ConversationForm& form, Messages& messages) {
  const auto end = std::ranges::find_if_not(messages, &Message::is_instruction);
  const bool has_developer = std::ranges::find(messages.begin(), end, "developer", &Message::role) != end;
  if (end - messages.begin() > 1 && (has_developer || form.no_later_system)) {
    for (auto later = messages.begin() + 1; later != end; ++later)
      append_paragraph(messages[0].content, later->content);
    messages.erase(messages.begin() + 1, end);
  }
  for (Message& message : messages) {
    if (message.is_instruction()) message.role = "system";
  }
}

// They stay where they are: moved to the top, they would change the prefix that is cached.
Messages with_instructions_as_user_text(const ConversationForm& form, Messages messages) {
  Messages result;
  bool after_instruction = false;
  for (Message& message : messages) {
    const bool is_moved = message.is_instruction() && (result.empty() ? form.no_first_system : form.no_later_system);
    if (is_moved) message.role = "user";
    const std::string_view previous = result.empty() ? std::string_view() : result.back().role;
    const bool joins_user = previous == "user" && message.role == "user" && (is_moved || after_instruction);
    const bool joins_result = previous == "tool" && message.role == "user" && form.alternating_roles;
    if (joins_user || joins_result) {
      append_paragraph(result.back().content, message.content);
    } else {
      result.push_back(std::move(message));
    }
    after_instruction = is_moved;
  }
  return result;
}

// That is where the template had it when the user's message was the last.
void move_system_to_last_user(Messages& messages) {
  const auto user = std::ranges::find(messages.rbegin(), messages.rend(), "user", &Message::role);
  if (messages[0].role != "system" || user == messages.rbegin() || user == messages.rend()) return;
  append_paragraph(messages[0].content, user->content);
  user->content = std::move(messages[0].content);
  messages.erase(messages.begin());
}

void name_results(Messages& messages) {
  std::map<std::string, Value> names;  // by id
  for (Message& message : messages) {
    for (const Value& call : message.calls) names[text_of(call.dict(), "id").text()] = *function_of(call).find("name");
    if (message.role != "tool" || message.fields.find("name") != nullptr) continue;
    const auto name = names.find(text_of(message.fields, "tool_call_id").text());
    if (name != names.end()) message.fields.set("name", name->second);
  }
}

// The new id depends only on the old one, so it is the same in every turn.
void shorten_id(Dict& dict, std::string_view key) {
  constexpr std::size_t kLength = 9;
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const std::string old_id = text_of(dict, key).text();
  if (old_id.size() == kLength && old_id.find_first_not_of(kDigits) == std::string::npos) return;
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const unsigned char byte : old_id) hash = (hash ^ byte) * 0x100000001b3;
  std::string id;
  for (; id.size() < kLength; hash /= kDigits.size()) id += kDigits[hash % kDigits.size()];
  dict.set(key, {id, Origin::trusted});
}

void shorten_ids(Message& message) {
  if (message.role == "tool") shorten_id(message.fields, "tool_call_id");
  for (Value& call : message.calls) {
    Dict changed = call.dict();
    shorten_id(changed, "id");
    call = std::move(changed);
  }
}

void move_reasoning_to_thinking(Message& message) {
  MarkedText thinking = text_of(message.fields, "reasoning_content");
  if (message.calls.empty() || thinking.empty() || message.fields.find("thinking") != nullptr) return;
  append_paragraph(thinking, std::exchange(message.content, {}));
  message.fields.set("thinking", std::move(thinking));
}

void write_calls_as_content(const CallSpelling& spelling, Message& message) {
  if (message.calls.empty()) return;
  MarkedText text(std::string(spelling.open), Origin::trusted);
  for (const Value& call : message.calls) {
    text.append(&call == message.calls.data() ? spelling.before_name : spelling.next, Origin::trusted);
    text.append(text_of(function_of(call), "name"));
    text.append(spelling.after_name, Origin::trusted);
    text.append(jinja::to_json(*function_of(call).find("arguments")));
    text.append(spelling.after_arguments, Origin::trusted);
  }
  text.append(spelling.close, Origin::trusted);
  append_paragraph(message.content, text);
}

// Each call becomes a message, followed by its result. A result with no call's id answers the call at its own place.
void append_calls_singly(Message caller, std::span<Message> results, Messages& messages) {
  const Items calls = std::exchange(caller.calls, {});
  std::map<std::string, std::size_t> places;  // by id
  for (std::size_t i = 0; i < calls.size(); ++i) places[text_of(calls[i].dict(), "id").text()] = i;
  const bool ids_differ = places.size() == calls.size();
  std::vector<Messages> results_of(calls.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto place = ids_differ ? places.find(text_of(results[i].fields, "tool_call_id").text()) : places.end();
    results_of[place != places.end() ? place->second : std::min(i, calls.size() - 1)].push_back(std::move(results[i]));
  }
  Message silent{Dict()};
  silent.role = caller.role;
  if (const Value* content = caller.fields.find("content"); content->is_none()) silent.fields.set("content", *content);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    messages.push_back(i == 0 ? caller : silent);
    messages.back().calls = {calls[i]};
    std::ranges::move(results_of[i], std::back_inserter(messages));
  }
}

Messages with_single_calls(Messages messages) {
  Messages result;
  for (auto next = messages.begin(); next != messages.end();) {
    Message message = std::move(*next++);
    if (message.calls.size() < 2) {
      result.push_back(std::move(message));
      continue;
    }
    const auto first_result = next;
    while (next != messages.end() && next->role == "tool") ++next;
    append_calls_singly(std::move(message), {first_result, next}, result);
  }
  return result;
}

void put_tools_in_system_message(const Value& tools, Messages& messages) {
  if (tools.is_none()) return;
  if (messages[0].role != "system") messages.emplace(messages.begin(), Dict())->role = "system";
  if (messages[0].fields.find("tools") != nullptr) return;
  Items functions;
  for (const Value& tool : tools.items()) functions.emplace_back(function_of(tool));
  messages[0].fields.set("tools", jinja::to_json(std::move(functions)));
}

}  // namespace

void fit_conversation(const ConversationForm& form, Dict& variables) {
  Messages messages;
  for (const Value& message : variables.find("messages")->items()) messages.emplace_back(message.dict());
  merge_first_instructions(form, messages);
  messages = with_instructions_as_user_text(form, std::move(messages));
  if (form.system_in_last_message) move_system_to_last_user(messages);
  if (form.tools_in_system_message) put_tools_in_system_message(*variables.find("tools"), messages);
  if (form.one_call_per_message) messages = with_single_calls(std::move(messages));
  name_results(messages);
  Items items;
  for (Message& message : messages) {
    if (form.nine_character_ids) shorten_ids(message);
    if (form.reasoning_as_thinking) move_reasoning_to_thinking(message);
    if (form.calls_as_content != nullptr) write_calls_as_content(*form.calls_as_content, message);
    items.push_back(std::move(message).to_value());
  }
  variables.set("messages", std::move(items));
}

}  // namespace scoria
