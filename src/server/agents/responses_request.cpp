#include "server/agents/responses_request.hpp"

#include <fmt/format.h>

#include <utility>

#include "server/agents/translation.hpp"
#include "server/chat_fields.hpp"

namespace scoria::server {
namespace {

std::string flat_name(const std::string& space, const std::string& name) {
  return space.empty() || space.ends_with("__") ? space + name : space + "__" + name;
}

// Of a call, or of a tool that tool_choice names.
std::string flat_name(const Field& item) {
  return flat_name(text_or_empty(item["namespace"]), item["name"].string());
}

std::string text_of_part(const Field& part) {
  const std::string type = part["type"].string();
  if (type == "input_image") return placeholder_for("an image");
  if (type == "input_file") return placeholder_for("a file");
  if (type == "refusal") return part["refusal"].string();
  if (!type.ends_with("text")) part["type"].reject("input_text, output_text, input_image, input_file or refusal");
  return part["text"].string();
}

std::string text_of_content(const Field& content) {
  if (content.is_string()) return content.string();
  if (content.present() && !content.is_array()) content.reject("a string or an array of parts");
  std::string text;
  for (const Field& part : content.elements()) append_paragraph(text, text_of_part(part));
  return text;
}

std::string reasoning_of(const Field& item) {
  std::string text = text_of_content(item["content"]);
  if (text.empty()) text = unpack_reasoning(item["encrypted_content"]);
  return text.empty() ? text_of_content(item["summary"]) : text;
}

void add_item(const Field& item, Transcript& transcript) {
  const std::string type = text_or_empty(item["type"]);
  if (type.empty() || type == "message") {
    const std::string role = item["role"].string();
    if (role != "user" && role != "assistant" && role != "system" && role != "developer") {
      item["role"].reject("user, assistant, system or developer");
    }
    transcript.add_text(role, text_of_content(item["content"]));
  } else if (type == "reasoning") {
    transcript.add_reasoning(reasoning_of(item));
  } else if (type == "function_call") {
    transcript.add_call(item["call_id"].string(), flat_name(item), parse_arguments(item["arguments"].string()));
  } else if (type == "custom_tool_call") {
    transcript.add_call(item["call_id"].string(), flat_name(item), {{kCustomInput, item["input"].string()}});
  } else if (type == "function_call_output" || type == "custom_tool_call_output") {
    transcript.add_result(item["call_id"].string(), text_of_content(item["output"]));
  } else if (is_hosted_tool(type)) {
    transcript.add_text("assistant", placeholder_for("another server's use of a tool"));
  } else {
    item["type"].reject(
        "that of a message, reasoning, a call or its output. scoria stores nothing, so send each item whole");
  }
}

// No open model was trained on a setting for it, so it is put in words.
std::string_view verbosity_advice(const Field& field) {
  if (!field.present() || field.string() == "medium") return {};
  if (field.string() == "low") return "Keep your answers short.";
  if (field.string() != "high") field.reject("low, medium or high");
  return "Answer in detail.";
}

Json read_input(RequestBody& body) {
  Transcript transcript;
  std::string instructions = text_or_empty(body["instructions"]);
  if (body["text"].present()) append_paragraph(instructions, verbosity_advice(body["text"]["verbosity"]));
  if (!instructions.empty()) transcript.add_text("system", instructions);
  const Field input = body["input"];
  if (input.is_string()) {
    transcript.add_text("user", input.string());
  } else {
    if (!input.is_array() || input.json().empty()) input.reject("a string or an array of at least one item");
    for (const Field& item : at_most(input, kMaxMessages)) add_item(item, transcript);
  }
  return transcript.take();
}

// A regular expression is enforced. A Lark grammar is only shown to the model.
Json custom_tool(const std::string& name, std::string description, const Field& format) {
  Json input{{"type", "string"}, {"description", "The tool's whole input, as plain text."}};
  const std::string type = format.present() ? format["type"].string() : "text";
  if (type != "text" && type != "grammar") format["type"].reject("text or grammar");
  const bool is_regex = type == "grammar" && format["syntax"].string() == "regex";
  if (is_regex) {
    input["pattern"] = "^(?:" + format["definition"].string() + ")$";
  } else if (type == "grammar") {
    if (format["syntax"].string() != "lark") format["syntax"].reject("lark or regex");
    append_paragraph(description, "The input must follow this Lark grammar:\n" + format["definition"].string());
  }
  const Json schema{{"type", "object"},
                    {"properties", {{kCustomInput, std::move(input)}}},
                    {"required", Json::array({kCustomInput})},
                    {"additionalProperties", false}};
  return function_tool(name, description, {&schema, format.path()}, is_regex);
}

struct ToolList {
  void read(const Field& field) {
    for (const Field& tool : at_most(field, kMaxTools)) {
      if (is_hosted_tool(tool["type"].string())) continue;
      if (tool["type"].string() != "namespace") {
        add(tool, "", "");
        continue;
      }
      std::string introduction = text_or_empty(tool["description"]);  // it can be long, so only the first tool has it
      for (const Field& member : at_most(tool["tools"], kMaxTools))
        add(member, short_string(tool["name"], kMaxToolNameBytes), std::exchange(introduction, {}));
    }
  }

  void add(const Field& tool, const std::string& space, std::string description) {
    const std::string type = tool["type"].string();
    if (type != "function" && type != "custom") tool["type"].reject("function, custom or, at the top, namespace");
    const std::string name = flat_name(space, tool["name"].string());
    if (!by_name.emplace(name, ClientTool{tool["name"].string(), space, type == "custom"}).second) {
      tool["name"].reject("a name of its own");
    }
    if (by_name.size() > kMaxTools) tool.reject(fmt::format("left out, since there may be only {} tools", kMaxTools));
    append_paragraph(description, text_or_empty(tool["description"]));
    functions.push_back(
        type == "custom" ? custom_tool(name, description, tool["format"])
                         : function_tool(name, description, tool["parameters"], tool["strict"].flag().value_or(false)));
  }

  Json functions = Json::array();
  std::map<std::string, ClientTool> by_name;
};

Json read_tool_choice(const Field& field) {
  if (!field.is_object()) return field.present() ? field.json() : Json();
  if (field["type"].string() != "allowed_tools") return named_tool(flat_name(field));
  Json allowed{{"mode", field["mode"].string()}, {"tools", Json::array()}};
  for (const Field& tool : at_most(field["tools"], kMaxTools)) {
    if (!is_hosted_tool(tool["type"].string())) allowed["tools"].push_back(named_tool(flat_name(tool)));
  }
  return {{"allowed_tools", std::move(allowed)}};
}

Json read_format(const Field& text) {
  if (!text.present() || !text["format"].present()) return nullptr;
  const Field format = text["format"];
  const std::string type = format["type"].string();
  if (type == "json_schema") return schema_format(format["schema"], format["strict"].flag().value_or(false));
  if (type != "text" && type != "json_object") format["type"].reject("text, json_object or json_schema");
  return {{"type", type}};
}

void refuse_what_needs_storage(RequestBody& body) {
  for (const char* key : {"previous_response_id", "conversation", "prompt"}) {
    if (body[key].present()) body[key].reject("left out, since scoria stores nothing. Send the whole history as input");
  }
  refuse_unless(body["background"], "false");
}

}  // namespace

std::map<std::string, ClientTool> translate_responses_request(RequestBody& body) {
  refuse_what_needs_storage(body);
  refuse_unless(body["truncation"], R"("disabled")");
  refuse_unless(body["context_management"], "[]");
  refuse_unless(body["top_logprobs"], "0");
  refuse_unless(body["logprobs"], "false");
  refuse_unless(body["n"], "1");
  for (const char* key : {"client_metadata", "max_tool_calls", "stream_options"}) body[key];  // they change no answer

  ToolList tools;
  tools.read(body["tools"]);
  Json chat{{"messages", read_input(body)},
            {"tools", std::move(tools.functions)},
            {"tool_choice", read_tool_choice(body["tool_choice"])},
            {"response_format", read_format(body["text"])},
            {"reasoning", nullptr}};
  if (const Field reasoning = body["reasoning"]; reasoning.present() && reasoning["effort"].present()) {
    chat["reasoning_effort"] = read_effort(reasoning["effort"]);
  }
  const Field limit = body["max_output_tokens"];
  if (const std::optional<int> count = read_max_tokens(limit)) {
    if (count == 0) limit.reject("1 or more");
    chat["max_completion_tokens"] = *count;
  }
  rewrite(body, std::move(chat));
  return std::move(tools.by_name);
}

}  // namespace scoria::server
