// An input is a chat template, and after a zero byte maybe a request.
#include <algorithm>
#include <scoria/error.hpp>

#include "base/json.hpp"
#include "fuzz/fuzz.hpp"
#include "fuzz/text_checks.hpp"
#include "text/chat/chat_request.hpp"
#include "text/chat/chat_template.hpp"
#include "text/jinja/template.hpp"

namespace scoria {
namespace {

// A template that spends all its steps would take seconds under the sanitizers.
constexpr std::size_t kFewSteps = 30'000;

constexpr std::string_view kUsersSign = "☃";
constexpr std::string_view kUsualRequest = R"({
  "messages": [
    {"role": "system", "content": " Be brief ☃\n"},
    {"role": "user", "content": [{"type": "text", "text": "Tōkyō <b>☃</b>, %s {} well-known\tß"}]},
    {"role": "assistant", "reasoning_content": "☃", "tool_calls": [
      {"id": "a", "function": {"name": "f", "arguments": "{\"☃\": [1, 2.5, null]}"}}, {"function": {"name": "g"}}]},
    {"role": "tool", "tool_call_id": "a", "content": "☃"},
    {"role": "developer", "content": "Go on"}],
  "tools": [{"type": "function", "function": {"name": "f", "description": "☃", "parameters": {"type": "object"}}}],
  "chat_template_kwargs": {"u": "a ☃\r\nb", "n": [3, -1, 1e300], "d": {"k": {"☃": true}}}})";

void check_ranges(const MarkedText& prompt) {
  const ByteRange* previous = nullptr;
  for (const ByteRange& range : prompt.user_ranges()) {
    expect(range.begin < range.end && range.end <= prompt.size(), "a user's range lies within the prompt");
    expect(previous == nullptr || previous->end < range.begin, "the user's ranges are in order, and apart");
    previous = &range;
  }
}

// Unless the template can spell the sign itself, as an escape or an entity.
void check_origin(const MarkedText& prompt, std::string_view source) {
  if (source.find(kUsersSign) != std::string_view::npos || source.find_first_of("&\xE2") != std::string_view::npos)
    return;
  if (source.find("2603") != std::string_view::npos) return;
  for (auto at = prompt.text().find(kUsersSign); at != std::string::npos; at = prompt.text().find(kUsersSign, at + 1)) {
    expect(prompt.origin({at, at + kUsersSign.size()}) == Origin::user, "a user's text never becomes trusted");
  }
}

void check(const MarkedText& prompt, std::string_view input, std::string_view source) {
  check_ranges(prompt);
  if (!is_utf8(input)) return;
  expect(is_utf8(prompt.text()), "UTF-8 gives UTF-8");
  check_origin(prompt, source);
}

void render(std::string_view input) {
  static const Json usual_request = parse_json(kUsualRequest, "The request");
  const std::string_view source = input.substr(0, input.find('\0'));
  const jinja::Template parsed(source, "The template");
  const Json request = source == input ? usual_request : parse_json(input.substr(source.size() + 1), "The request");
  jinja::Dict variables;
  add_request_variables(request, {}, Origin::user, variables);
  check(parsed.render(variables, kFewSteps), input, source);

  // Loading tries some thirty samples, which tell nothing of a template that shows no messages.
  if (source.find("in messages") == std::string_view::npos) return;
  check(ChatTemplate(source).render(request, RequestText::plain, input.size() % 2 == 0), input, source);
}

}  // namespace

void fuzz(std::string_view input) {
  try {
    render(input);
  } catch (const Error& refusal) {
    expect(std::string_view(refusal.what()).find('\n') == std::string_view::npos, "an error is one line");
  }
}

}  // namespace scoria
