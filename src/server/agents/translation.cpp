#include "server/agents/translation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace scoria::server {
namespace {

constexpr std::string_view kPackMark = "scoria:";

void append_to_member(Json& message, const char* key, const std::string& paragraph) {
  if (!message.contains(key)) message[key] = "";
  append_paragraph(message[key].get_ref<std::string&>(), paragraph);
}

}  // namespace

void Transcript::add_text(std::string_view role, const std::string& text) {
  append_to_member(message_of(role), "content", text);
}

void Transcript::add_reasoning(const std::string& text) {
  if (!text.empty()) append_to_member(message_of("assistant"), "reasoning_content", text);
}

void Transcript::add_call(const std::string& id, const std::string& name, Json arguments) {
  Json call{{"id", id}};
  call.update(named_tool(name));
  call["function"]["arguments"] = std::move(arguments);
  message_of("assistant")["tool_calls"].push_back(std::move(call));
}

void Transcript::add_result(const std::string& call_id, const std::string& text) {
  messages_.push_back({{"role", "tool"}, {"tool_call_id", call_id}, {"content", text}});
}

Json& Transcript::message_of(std::string_view role) {
  if (messages_.empty() || messages_.back()["role"].get_ref<const std::string&>() != role) {
    messages_.push_back(Json{{"role", role}});
  }
  return messages_.back();
}

void append_paragraph(std::string& text, std::string_view paragraph) {
  if (!text.empty() && !paragraph.empty()) text += "\n\n";
  text += paragraph;
}

std::string placeholder_for(std::string_view what) {
  return fmt::format("[Here was {}, which this model cannot read.]", what);
}

bool is_hosted_tool(std::string_view type) {
  constexpr auto kKinds =
      std::to_array<std::string_view>({"web_search", "web_fetch", "tool_search", "image_generation", "advisor"});
  return std::ranges::any_of(kKinds, [&](std::string_view kind) { return type.starts_with(kind); });
}

// Some templates fail on a tool with no description or parameters.
Json function_tool(const std::string& name, const std::string& description, const Field& parameters, bool strict) {
  Json tool = named_tool(name);
  Json& function = tool["function"];
  function["description"] = description;
  function["parameters"] =
      parameters.present() ? parameters.object() : Json{{"type", "object"}, {"properties", Json::object()}};
  if (strict) function["strict"] = true;
  return tool;
}

Json named_tool(const std::string& name) {
  return {{"type", "function"}, {"function", {{"name", name}}}};
}

Json schema_format(const Field& schema, bool strict) {
  return {{"type", "json_schema"}, {"json_schema", {{"schema", schema.object()}, {"strict", strict}}}};
}

Json parse_arguments(const std::string& text) {
  if (std::ranges::all_of(text, is_white_space)) return Json::object();
  const auto wrapped = [&] { return Json{{"malformed_arguments", text}}; };
  try {
    Json parsed = parse_json(text, "The arguments");
    return parsed.is_object() ? std::move(parsed) : wrapped();
  } catch (const Error&) {
    return wrapped();
  }
}

std::string pack_reasoning(const std::string& text) {
  return std::string(kPackMark) + text;
}

std::string unpack_reasoning(const Field& field) {
  const std::string packed = text_or_empty(field);
  return packed.starts_with(kPackMark) ? packed.substr(kPackMark.size()) : "";
}

void rewrite(RequestBody& body, Json chat) {
  for (const auto& [key, value] : chat.items()) body.json()[key] = std::move(value);
}

std::string typed_event(const std::string& type, const Json& members) {
  Json data{{"type", type}};
  data.update(members);
  return server_sent_event(json_text(data), type);
}

}  // namespace scoria::server
