#include "text/chat/chat_request.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/request_field.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/printing.hpp"

namespace scoria {
namespace {

using jinja::Dict;
using jinja::Items;
using jinja::Value;

// Templates build control tokens from roles, as in '<|' + role + '|>'. So roles are trusted, and only these are taken.
constexpr auto kRoles =
    std::to_array<std::string_view>({"system", "developer", "user", "assistant", "tool", "function", "ipython"});

constexpr std::size_t kLongestWord = 32;  // bytes
constexpr std::size_t kMostWords = 256;

class RequestReader {
 public:
  RequestReader(ToolCallForm form, Origin origin) : form_(form), origin_(origin) {}

  void read(const Field& request, Dict& variables) const {
    variables.set("add_generation_prompt", true);
    variables.set("documents", Value::none());
    if (const Field settings = request["chat_template_kwargs"]; settings.present()) read_settings(settings, variables);
    if (const std::optional<bool> adds = request["add_generation_prompt"].flag()) {
      variables.set("add_generation_prompt", *adds);
    }
    const Value messages = list_or_none(request["messages"], &RequestReader::message);
    if (messages.is_none()) request["messages"].reject("an array of at least one message");
    variables.set("messages", messages);
    variables.set("tools", list_or_none(request["tools"], &RequestReader::tool));
    if (request["documents"].present()) {
      variables.set("documents", list_or_none(request["documents"], &RequestReader::members));
    }
  }

 private:
  void read_settings(const Field& settings, Dict& variables) const {
    for (const char* reserved : {"messages", "tools"}) {
      if (settings[reserved].present()) settings[reserved].reject("given at the top of the request instead");
    }
    for (const auto& [name, value] : settings.object().items()) variables.set(name, convert(value));
  }

  Value list_or_none(const Field& array, Dict (RequestReader::*read_element)(const Field&) const) const {
    Items items;
    for (const Field& element : array.elements()) items.emplace_back((this->*read_element)(element));
    return items.empty() ? Value::none() : std::move(items);
  }

  Dict message(const Field& field) const {
    const std::string role = field["role"].string();
    if (std::ranges::find(kRoles, role) == kRoles.end()) {
      field["role"].reject(fmt::format("one of {}", fmt::join(kRoles, ", ")));
    }
    check_optional_strings(field, {"name", "tool_call_id", "reasoning_content"});
    const Value calls = list_or_none(field["tool_calls"], &RequestReader::tool_call);
    const bool null_content = form_.null_content && !calls.is_none() && !field["content"].present();
    Dict result = members_except(field, "tool_calls");
    result.set("role", {role, Origin::trusted});
    result.set("content", null_content ? Value::none() : Value(content(field["content"]), origin_));
    if (!calls.is_none()) result.set("tool_calls", calls);
    return result;
  }

  static std::string content(const Field& field) {
    if (field.is_string()) return field.string();
    if (field.present() && !field.is_array()) field.reject("a string or an array of text parts");
    std::string text;
    for (const Field& part : field.elements()) {
      if (part["type"].string() != "text") part["type"].reject(R"("text", since the model reads only text)");
      text += part["text"].string();
    }
    return text;
  }

  Dict tool_call(const Field& field) const {
    check_optional_strings(field, {"id", "type"});
    return with_function(
        field, [&](const Field& function, Dict& result) { result.set("arguments", arguments(function["arguments"])); });
  }

  Dict tool(const Field& field) const {
    return with_function(field, [](const Field& function, Dict& /*result*/) {
      check_optional_strings(function, {"description"});
      if (function["parameters"].present()) function["parameters"].object();
    });
  }

  // A tool or a call has its name in a "function" object or, as transformers also allows, at its top.
  template <typename Finish>
  Dict with_function(const Field& field, Finish finish) const {
    const bool is_flat = !field["function"].present() && field["name"].present();
    const Field function = is_flat ? field : field["function"];
    function["name"].string();
    Dict inner = members(function);
    finish(function, inner);
    if (is_flat) return inner;
    Dict outer = members(field);
    outer.set("function", std::move(inner));
    return outer;
  }

  Value arguments(const Field& field) const {
    const bool is_text = field.is_string();
    const bool is_blank = is_text ? field.string().find_first_not_of(" \t\r\n") == std::string::npos : !field.present();
    if (is_blank) return form_.arguments_as_text ? Value("{}", origin_) : Dict();
    if (!is_text) {
      if (!field.is_object()) field.reject("an object, or a string that holds one");
      const Value object = convert(field.json());
      return form_.arguments_as_text ? jinja::to_json(object) : object;
    }
    if (form_.arguments_as_text) return {field.string(), origin_};
    const Json parsed = parse_json(field.string(), "In the request, " + field.path(), ErrorKind::invalid_argument);
    if (!parsed.is_object()) field.reject("a JSON object");
    return convert(parsed);
  }

  static void check_optional_strings(const Field& object, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (object[key].present()) object[key].string();
    }
  }

  // Without those that are null.
  Dict members(const Field& object) const { return members_except(object, std::nullopt); }

  Dict members_except(const Field& object, std::optional<std::string_view> left_out) const {
    Dict dict;
    dict.reserve(object.object().size());
    for (const auto& [key, value] : object.object().items()) {
      if (!value.is_null() && key != left_out) dict.set(text(key), convert(value));
    }
    return dict;
  }

  Value convert(const Json& json, int depth = 0) const {
    if (depth > kMaxJsonDepth) jinja::fault("it nests more than {} deep", kMaxJsonDepth);
    if (json.is_string()) return text(json.get_ref<const std::string&>());
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>())) return json.get<double>();
    if (json.is_number_integer()) return json.get<std::int64_t>();
    if (json.is_number()) return json.get<double>();
    if (json.is_array()) {
      Items items;
      items.reserve(json.size());
      for (const Json& item : json) items.push_back(convert(item, depth + 1));
      return items;
    }
    if (!json.is_object()) return Value::none();
    Dict dict;
    dict.reserve(json.size());
    for (const auto& [key, value] : json.items()) dict.set(text(key), convert(value, depth + 1));
    return dict;
  }

  // Schemas repeat a few words, such as "type" and "string". One value for each halves the memory of a list of tools.
  Value text(std::string_view text) const {
    if (const auto known = words_.find(text); known != words_.end()) return known->second;
    Value value(text, origin_);
    if (text.size() <= kLongestWord && words_.size() < kMostWords) words_.emplace(value.string(), value);
    return value;
  }

  ToolCallForm form_;
  Origin origin_;
  mutable std::unordered_map<std::string_view, Value> words_;  // by a view of the value's own text
};

}  // namespace

void add_request_variables(const Json& request, const RequestForm& form, Origin origin, Dict& variables) {
  try {
    const jinja::StepBudget budget(jinja::kMaxSteps);
    RequestReader(form.calls, origin).read({&request, ""}, variables);
    fit_conversation(form.conversation, variables);
  } catch (const jinja::Fault& cause) {
    fail(ErrorKind::invalid_argument, "The request is too large: {}. Send a smaller one.", cause.what());
  }
}

bool has_tools(const Json& request) {
  const auto tools = request.find("tools");
  return tools != request.end() && !tools->empty();
}

}  // namespace scoria
