#include "text/chat/chat_template.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/diagnosis.hpp"
#include "formats/model_files.hpp"
#include "text/chat/chat_request.hpp"
#include "text/chat/template_source.hpp"
#include "text/jinja/template.hpp"

namespace scoria {
namespace {

// Some templates walk the whole conversation for each message, so a long one needs more steps.
constexpr std::size_t kBaseSteps = 10'000'000;
constexpr std::size_t kStepsPerMessage = 50'000;
constexpr std::size_t kProbeSteps = 200'000;

constexpr std::string_view kThinkProbe = R"({"messages": [{"role": "user", "content": "Hello"}]})";

// A variable that turns reasoning on and off. A setting is a word, or else empty for true and false.
struct ThinkSwitch {
  std::string_view variable;
  std::string_view on;
  std::string_view off;

  void set(bool think, jinja::Dict& variables) const {
    variables.set(variable, on.empty() ? jinja::Value(think) : jinja::Value(think ? on : off, Origin::trusted));
  }
};

constexpr auto kThinkSwitches = std::to_array<ThinkSwitch>({
    {"enable_thinking"},
    {"thinking"},                           // Granite 3, DeepSeek V3.1
    {"reasoning_effort", "medium", "low"},  // gpt-oss, which cannot stop altogether
    {"reasoning_effort", "high", "none"},   // Mistral's, which refuse other words
});

// One template, and what it expects of its variables.
class Renderer {
 public:
  Renderer(std::string_view source, std::string name, const SpecialTokenTexts& special_tokens)
      : source_(source), template_(source, std::move(name)), reply_format_(find_reply_format(source)) {
    for (const auto& [variable, text] : special_tokens) special_tokens_.set(variable, {text, Origin::trusted});
    const auto render_sample = [&](const Json& request, const RequestForm& form) {
      return render_probe(variables(request, Origin::trusted, form));
    };
    form_ = probe_request_form(render_sample, reply_format_.calls);
    think_switch_ = probe_think_switch();
  }

  const std::string& source() const { return source_; }
  bool mentions(std::string_view variable) const { return source_.find(variable) != std::string::npos; }
  bool has_think_switch() const { return think_switch_ != nullptr; }
  ReplyFormat reply_format() const { return reply_format_; }

  MarkedText render(const Json& request, Origin origin, std::optional<bool> think) const {
    jinja::Dict all = variables(request, origin, form_);
    if (think && has_think_switch()) think_switch_->set(*think, all);
    return template_.render(all, kBaseSteps + (kStepsPerMessage * request["messages"].size()));
  }

 private:
  jinja::Dict variables(const Json& request, Origin origin, const RequestForm& form) const {
    jinja::Dict all = special_tokens_;
    add_request_variables(request, form, origin, all);
    return all;
  }

  // The first switch that changes a sample's prompt, or null.
  const ThinkSwitch* probe_think_switch() const {
    const Json request = parse_json(kThinkProbe, "The probe");
    for (const ThinkSwitch& candidate : kThinkSwitches) {
      if (!mentions(candidate.variable)) continue;
      jinja::Dict all = variables(request, Origin::trusted, form_);
      candidate.set(true, all);
      const std::string on = render_probe(all);
      candidate.set(false, all);
      const std::string off = render_probe(all);
      if (!on.empty() && !off.empty() && on != off) return &candidate;
    }
    return nullptr;
  }

  // Empty if the template cannot take these variables.
  std::string render_probe(const jinja::Dict& all) const {
    try {
      return template_.render(all, kProbeSteps).text();
    } catch (const Error&) {
      return {};
    }
  }

  std::string source_;
  jinja::Template template_;
  ReplyFormat reply_format_;
  jinja::Dict special_tokens_;
  RequestForm form_;
  const ThinkSwitch* think_switch_ = nullptr;
};

}  // namespace

struct ChatTemplate::State {
  State(const TemplateSources& sources, const std::string& owner, const SpecialTokenTexts& special_tokens) {
    if (sources.standard) standard.emplace(*sources.standard, "The chat template" + owner, special_tokens);
    if (sources.tool_use) tool_use.emplace(*sources.tool_use, "The tool_use template" + owner, special_tokens);
  }

  const Renderer& usual() const { return standard ? *standard : *tool_use; }

  std::optional<Renderer> standard;
  std::optional<Renderer> tool_use;
};

std::optional<ChatTemplate> ChatTemplate::load(const ModelFiles& files, const std::optional<std::string>& replacement) {
  if (replacement) {
    if (replacement->empty()) fail(ErrorKind::bad_file, "The chat template that was given is empty. Check its file.");
    const std::string source = decode_model_text(*replacement, "The chat template that was given");
    return ChatTemplate(
        std::make_shared<const State>(TemplateSources{source}, " that was given", read_special_token_texts(files)));
  }
  const TemplateSources sources = read_template_sources(files);
  if (sources.standard.value_or("").empty() && !sources.tool_use) return std::nullopt;
  return ChatTemplate(std::make_shared<const State>(sources, " of " + files.origin(), read_special_token_texts(files)));
}

ChatTemplate::ChatTemplate(std::string_view source, const SpecialTokenTexts& special_tokens)
    : state_(std::make_shared<const State>(TemplateSources{std::string(source)}, "", special_tokens)) {}

MarkedText ChatTemplate::render(const Json& request, RequestText text, std::optional<bool> think) const {
  const auto& renderer = state_->tool_use && has_tools(request) ? state_->tool_use : state_->standard;
  if (!renderer) fail(ErrorKind::invalid_argument, "The model's only chat template is for tool use. Send tools.");
  return renderer->render(request, text == RequestText::trusted ? Origin::trusted : Origin::user, think);
}

MarkedText ChatTemplate::render(std::span<const ChatMessage> messages, RequestText text,
                                std::optional<bool> think) const {
  Json request = Json::object();
  for (const auto& [role, content] : messages) request["messages"].push_back({{"role", role}, {"content", content}});
  return render(request, text, think);
}

bool ChatTemplate::has_think_switch() const {
  return state_->usual().has_think_switch();
}

ReplyFormat ChatTemplate::reply_format(bool with_tools) const {
  return (with_tools && state_->tool_use ? *state_->tool_use : state_->usual()).reply_format();
}

const std::string& ChatTemplate::source() const {
  return state_->usual().source();
}

bool ChatTemplate::mentions(std::string_view variable) const {
  return state_->usual().mentions(variable);
}

}  // namespace scoria
