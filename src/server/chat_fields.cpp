#include "server/chat_fields.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "engine/context.hpp"
#include "server/reply_fields.hpp"
#include "text/reply/reasoning_budget.hpp"
#include "text/reply/reply_grammar.hpp"

namespace scoria::server {
namespace {

constexpr auto kEfforts = std::to_array<std::string_view>({"none", "minimal", "low", "medium", "high", "xhigh", "max"});

std::shared_ptr<const Json> read_schema(const Field& field) {
  return field.present() ? std::make_shared<const Json>(field.object()) : nullptr;
}

std::vector<Tool> read_tools(const Field& field) {
  std::vector<Tool> tools;
  std::set<std::string_view> names;
  for (const Field& tool : at_most(field, kMaxTools)) {
    if (tool["type"].present() && tool["type"].string() != "function") tool["type"].reject(R"("function")");
    const Field function = tool["function"];
    const std::string_view name = short_string(function["name"], kMaxToolNameBytes);
    if (name.empty() || !names.insert(name).second) function["name"].reject("a name of its own");
    tools.push_back(
        {std::string(name), read_schema(function["parameters"]), function["strict"].flag().value_or(false)});
  }
  return tools;
}

void keep_named_tools(const std::vector<Field>& named, std::vector<Tool>& tools) {
  std::set<std::string_view> known;
  for (const Tool& tool : tools) known.insert(tool.name);
  std::set<std::string_view> kept;
  for (const Field& tool : named) {
    const Field name = tool["function"]["name"];
    if (!known.contains(name.string())) name.reject("the name of one of the tools");
    kept.insert(name.string());
  }
  std::erase_if(tools, [&](const Tool& tool) { return !kept.contains(tool.name); });
}

ToolChoice read_mode(const Field& field) {
  if (!field.present() || field.string() == "auto") return ToolChoice::automatic;
  if (field.string() == "required") return ToolChoice::required;
  if (field.string() != "none") field.reject(R"("none", "auto" or "required")");
  return ToolChoice::none;
}

void read_tool_choice(const Field& field, ReplyRules& rules) {
  if (!field.is_object()) {
    rules.choice = read_mode(field);
  } else if (const Field allowed = field["allowed_tools"]; allowed.present()) {
    rules.choice = read_mode(allowed["mode"]);
    keep_named_tools(at_most(allowed["tools"], kMaxTools), rules.tools);
    for (Tool& tool : rules.tools) tool.strict = true;  // only a mask keeps the model from calling the others
  } else {
    rules.choice = ToolChoice::required;
    rules.parallel_calls = false;
    keep_named_tools({field}, rules.tools);
  }
  if (rules.choice == ToolChoice::required && rules.tools.empty()) field.reject("left out, since there are no tools");
}

void read_response_format(const Field& field, ReplyRules& rules) {
  if (!field.present()) return;
  const std::string type = field["type"].string();
  if (type == "json_schema") {
    rules.answer_schema = std::make_shared<const Json>(field["json_schema"]["schema"].object());
    rules.strict_answer = field["json_schema"]["strict"].flag().value_or(false);
  } else if (type == "json_object") {
    rules.answer_schema = read_schema(field["schema"]);  // as llama.cpp's clients send it
    if (!rules.answer_schema) rules.answer_schema = std::make_shared<const Json>(Json{{"type", "object"}});
  } else if (type != "text") {
    field["type"].reject(R"("text", "json_object" or "json_schema")");
  }
}

ReplyRules read_rules(RequestBody& body) {
  ReplyRules rules{.tools = read_tools(body["tools"]),
                   .parallel_calls = body["parallel_tool_calls"].flag().value_or(true)};
  read_tool_choice(body["tool_choice"], rules);
  read_response_format(body["response_format"], rules);
  return rules;
}

// Gives the effort to a template that takes it as a word, and returns how to set the switch of any other. What the
// request's chat_template_kwargs say comes before the default.
std::optional<bool> apply_reasoning_effort(RequestBody& body, std::optional<bool> by_default,
                                           const ChatTemplate& chat_template) {
  const Field settings = body["chat_template_kwargs"];
  const Field field = body["reasoning_effort"];
  if (!field.present()) {
    const auto sets = [&](std::string_view key) { return settings.present() && settings[key].present(); };
    return sets("enable_thinking") || sets("thinking") || sets("reasoning_effort") ? std::nullopt : by_default;
  }
  const std::string effort = read_effort(field);
  const bool thinks = effort != "none" && effort != "minimal";
  if (settings.present() && settings["enable_thinking"].flag() == !thinks) {
    field.reject("left out, since chat_template_kwargs says the opposite");
  }
  if (thinks && chat_template.mentions("reasoning_effort")) {
    body.json()["chat_template_kwargs"]["reasoning_effort"] = effort;
    return std::nullopt;
  }
  if (!thinks && !chat_template.has_think_switch() && !chat_template.reply_format().markers.empty()) {
    field.reject("left out, since this model's reasoning cannot be turned off");
  }
  return thinks;
}

std::optional<int> read_top_logprobs(RequestBody& body) {
  const Field field = body["top_logprobs"];
  const int count = field.integer(0, kMaxTopLogprobs).value_or(0);
  if (body["logprobs"].flag().value_or(false)) return count;
  if (count > 0) field.reject("left out unless logprobs is true");
  return std::nullopt;
}

// Passes over the markers between the prompt's end and the answer.
void begin_answer(const std::string& text, ReplyFormat format, Origin origin, MarkedText& prompt) {
  const ReplyPart part = format.first_part(prompt);
  if (part == ReplyPart::reasoning) prompt.append(format.marker_between(part, ReplyPart::gap), Origin::trusted);
  const bool needs_header = format.headers != nullptr && part == ReplyPart::opening;
  prompt.append(needs_header ? format.headers->answer : format.marker_between(part, ReplyPart::enclosed_answer),
                Origin::trusted);
  prompt.append(text, origin);
}

// A budget takes sampling to the host, which is slower, so it is set only if the reply could exceed it.
void limit_reasoning(int budget, ReplyFormat format, const MarkedText& prompt, const Service& service, Task& task) {
  const int room = service.context() - static_cast<int>(task.prompt.size());
  const ReplyPart part = format.first_part(prompt);
  if (format.markers.empty() || (part != ReplyPart::opening && part != ReplyPart::reasoning)) return;
  if (budget >= std::min(room, task.options.max_tokens.value_or(room)) - 1) return;
  task.steering.dictate = ReasoningBudget(budget, format, task.reading.parser, service.text().tokenizer());
}

MarkedText render_prompt(RequestBody& body, const Offer& offer, const ChatExtras& extras) {
  const ChatTemplate& chat_template = offer.service.text().chat_template();
  for (const std::string_view key : {"messages", "documents"}) check_length(body[key], kMaxMessages);
  check_length(body["tools"], kMaxTools);
  body["add_generation_prompt"];  // which the template reads
  const std::optional<bool> think =
      apply_reasoning_effort(body, extras.think ? extras.think : offer.think, chat_template);
  MarkedText prompt =
      chat_template.render(body.json(), offer.allow_control_tokens ? RequestText::trusted : RequestText::plain, think);
  if (!extras.answer_start.empty()) {
    begin_answer(extras.answer_start, chat_template.reply_format(),
                 offer.allow_control_tokens ? Origin::trusted : Origin::user, prompt);
  }
  return prompt;
}

}  // namespace

const std::string& read_effort(const Field& field) {
  if (std::ranges::count(kEfforts, field.string()) == 0)
    field.reject(fmt::format("one of {}", fmt::join(kEfforts, ", ")));
  return field.string();
}

std::vector<TokenId> tokenize_chat(RequestBody& body, const Offer& offer, const ChatExtras& extras) {
  const MarkedText prompt = render_prompt(body, offer, extras);
  check_text_bytes(prompt.size(), offer.service.context());
  return offer.service.text().tokenizer().encode(prompt);
}

std::vector<Task> read_chat_tasks(RequestBody& body, const Offer& offer, const ChatExtras& extras) {
  const ModelText& text = offer.service.text();
  Task task = read_reply_fields(body, offer);
  if (task.options.max_tokens == 0) body.either("max_completion_tokens", "max_tokens").reject("1 or more");
  refuse_unless(body["echo"], "false");
  refuse_unless(body["add_special_tokens"], "false");
  task.steering.top_logprobs = read_top_logprobs(body);

  const ReplyRules rules = read_rules(body);
  const ReplyFormat format = text.chat_template().reply_format(!rules.tools.empty());
  if (!rules.tools.empty() && rules.choice == ToolChoice::automatic && !format.has_tool_calls()) {
    body["tools"].reject("left out, since the model's chat template has no tool calls in a form that scoria knows");
  }
  const MarkedText prompt = render_prompt(body, offer, extras);
  check_prompt_bytes(prompt.size(), offer.service.context());
  task.prompt = text.tokenizer().encode(prompt);
  offer.service.check_prompt(task.prompt);
  task.reading.parser = ReplyParser(format, prompt, rules);
  task.grammar = reply_grammar(format, prompt, rules);
  if (task.grammar && task.options.ignore_eos) body["ignore_eos"].reject("false for a reply that a schema binds");
  if (!extras.answer_start.empty()) {
    if (task.grammar) {
      fail(ErrorKind::invalid_argument,
           "An answer that has been begun cannot be held to a schema or a tool. End the messages with the user's.");
    }
    task.reading.position = TextPosition::continuation;
  }
  if (extras.reasoning_budget) limit_reasoning(*extras.reasoning_budget, format, prompt, offer.service, task);

  std::vector<Task> tasks;
  add_choices(task, read_choice_count(body), tasks);
  return tasks;
}

}  // namespace scoria::server
