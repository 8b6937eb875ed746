#include "server/agents/messages_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "server/agents/translation.hpp"

namespace scoria::server {
namespace {

std::string text_of_content(const Field& content);

// Blocks nest no deeper than the request's JSON may.
std::string text_of_block(const Field& block) {
  const std::string type = block["type"].string();
  if (type == "text") return block["text"].string();
  if (type == "image") return placeholder_for("an image");
  if (type == "tool_reference") return fmt::format("[The tool {} is available.]", block["tool_name"].string());
  if (type == "server_tool_use" || type.ends_with("_tool_result"))
    return placeholder_for("another server's use of a tool");
  std::string text = text_or_empty(block["title"]);
  if (type == "search_result") {
    append_paragraph(text, block["source"].string());
    append_paragraph(text, text_of_content(block["content"]));
  } else if (type == "document") {
    const Field source = block["source"];
    const Field content = source[source["type"].string() == "text" ? "data" : "content"];
    append_paragraph(text, text_or_empty(block["context"]));
    append_paragraph(text, content.present() ? text_of_content(content) : placeholder_for("a document"));
  } else {
    block["type"].reject(R"(a type of block that may stand here, such as "text")");
  }
  return text;
}

std::vector<Field> blocks_of(const Field& content) {
  if (content.present() && !content.is_array()) content.reject("a string or an array of blocks");
  return content.elements();
}

std::string text_of_content(const Field& content) {
  if (content.is_string()) return content.string();
  std::string text;
  for (const Field& block : blocks_of(content)) append_paragraph(text, text_of_block(block));
  return text;
}

// Claude Code begins with a line that changes at each request, so nothing after it would ever be found in the cache.
std::string read_system(const Field& field) {
  std::string system;
  const auto add = [&](std::string_view text) {
    const std::size_t line_end = std::min(text.find('\n'), text.size());
    if (text.starts_with("x-anthropic-billing-header:"))
      text.remove_prefix(std::min(text.find_first_not_of('\n', line_end), text.size()));
    append_paragraph(system, text);
  };
  if (field.is_string()) {
    add(field.string());
  } else {
    for (const Field& block : blocks_of(field)) add(text_of_block(block));
  }
  return system;
}

void add_block(const std::string& role, const Field& block, Transcript& transcript) {
  const std::string type = block["type"].string();
  if (role == "assistant" && type == "thinking") {
    const std::string shown = block["thinking"].string();
    transcript.add_reasoning(shown.empty() ? unpack_reasoning(block["signature"]) : shown);
  } else if (role == "assistant" && type == "tool_use") {
    transcript.add_call(block["id"].string(), block["name"].string(), block["input"].object());
  } else if (role == "user" && type == "tool_result") {
    const std::string verdict = block["is_error"].flag().value_or(false) ? "Error: " : "";
    transcript.add_result(block["tool_use_id"].string(), verdict + text_of_content(block["content"]));
  } else if (type != "redacted_thinking") {
    transcript.add_text(role, text_of_block(block));
  }
}

Json read_messages(RequestBody& body) {
  Transcript transcript;
  if (const std::string system = read_system(body["system"]); !system.empty()) transcript.add_text("system", system);
  const std::vector<Field> messages = at_most(body["messages"], kMaxMessages);
  if (messages.empty()) body["messages"].reject("an array of at least one message");
  for (const Field& message : messages) {
    const std::string role = message["role"].string();
    if (role != "user" && role != "assistant" && role != "system") message["role"].reject("user, assistant or system");
    const Field content = message["content"];
    if (content.is_array()) {
      for (const Field& block : content.elements()) add_block(role, block, transcript);
    } else {
      transcript.add_text(role, content.string());
    }
  }
  return transcript.take();
}

// A last message of the assistant's is the beginning of the answer.
std::string take_answer_start(Json& messages, const Field& given) {
  if (messages.empty() || messages.back()["role"] != "assistant") return {};
  if (messages.back().contains("tool_calls")) given.reject("a list in which a tool_result follows each tool_use");
  std::string start = messages.back().value("content", "");
  messages.erase(messages.size() - 1);
  return start;
}

Json read_tools(const Field& field) {
  Json tools = Json::array();
  const std::vector<Field> given = at_most(field, kMaxTools);
  for (const Field& tool : given) {
    const std::string type = text_or_empty(tool["type"]);
    if (is_hosted_tool(type)) continue;
    if (!type.empty() && type != "custom") tool["type"].reject("left out: describe the tool with an input_schema");
    std::string description = text_or_empty(tool["description"]);
    for (const Field& example : tool["input_examples"].elements()) {
      append_paragraph(description, "Example input: " + json_text(example.object()));
    }
    tools.push_back(
        function_tool(tool["name"].string(), description, tool["input_schema"], tool["strict"].flag().value_or(false)));
  }
  // That is how Claude Code asks for a search, and the model would make up the results.
  if (tools.empty() && !given.empty())
    given.front()["type"].reject("a tool that the client runs, since scoria runs none");
  return tools;
}

void read_tool_choice(const Field& field, Json& chat) {
  if (!field.present()) return;
  const std::string type = field["type"].string();
  if (type == "tool") {
    chat["tool_choice"] = named_tool(field["name"].string());
  } else if (type == "auto" || type == "none" || type == "any") {
    chat["tool_choice"] = type == "any" ? "required" : type;
  } else {
    field["type"].reject("auto, any, tool or none");
  }
  chat["parallel_tool_calls"] = !field["disable_parallel_tool_use"].flag().value_or(false);
}

ChatExtras read_thinking(const Field& field, const Offer& offer) {
  if (!field.present()) return {.think = offer.think.value_or(false)};
  const std::string type = field["type"].string();
  if (type == "adaptive") return {.think = offer.think.value_or(true)};
  if (type == "disabled") return {.think = false, .reasoning_budget = 0};  // the budget is for a model with no switch
  if (type != "enabled") field["type"].reject("enabled, adaptive or disabled");
  const std::optional<int> budget = field["budget_tokens"].integer(0, kAnyCount);
  if (!budget) field["budget_tokens"].reject("a number of tokens");
  return {.think = true, .reasoning_budget = budget};
}

void read_output_settings(RequestBody& body, bool thinks, Json& chat) {
  Field format = body["output_format"];  // its place while it was in beta
  if (const Field config = body["output_config"]; config.present()) {
    if (config["format"].present()) format = config["format"];
    if (config["effort"].present()) {
      const std::string effort = read_effort(config["effort"]);
      if (thinks) chat["reasoning_effort"] = effort;
    }
  }
  if (!format.present()) return;
  if (format["type"].string() != "json_schema") format["type"].reject(R"("json_schema")");
  chat["response_format"] = schema_format(format["schema"], true);
}

}  // namespace

ChatExtras translate_messages_request(RequestBody& body, const Offer& offer) {
  refuse_unless(body["container"], "null");
  refuse_unless(body["mcp_servers"], "[]");
  refuse_unless(body["n"], "1");
  refuse_unless(body["logprobs"], "false");
  // Claude Code cannot do without the first, which lets a server drop old parts of the history. scoria keeps them.
  for (const char* key : {"context_management", "cache_control", "inference_geo", "speed"}) body[key];

  Json messages = read_messages(body);
  ChatExtras extras = read_thinking(body["thinking"], offer);
  extras.answer_start = take_answer_start(messages, body["messages"]);
  if (!extras.answer_start.empty()) extras.think = false;

  Json chat{{"messages", std::move(messages)}, {"tools", read_tools(body["tools"])}};
  read_tool_choice(body["tool_choice"], chat);
  read_output_settings(body, extras.think == true, chat);
  rewrite(body, std::move(chat));
  return extras;
}

}  // namespace scoria::server
