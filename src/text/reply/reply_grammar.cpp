#include "text/reply/reply_grammar.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "text/grammar/json_schema.hpp"
#include "text/reply/call_grammar.hpp"
#include "text/reply/call_syntax.hpp"

namespace scoria {
namespace {

using enum ReplyPart;

class ReplyGrammar {
 public:
  ReplyGrammar(ReplyFormat format, const ReplyRules& rules, const CallSyntax* syntax) : format_(format), rules_(rules) {
    if (syntax != nullptr) calls_.emplace(builder_, *syntax, rules);
  }

  Grammar build(ReplyPart first) {
    if (format_.headers != nullptr) return builder_.build(messages_from(first));
    if (first != opening && first != reasoning) return builder_.build(calls_or_answer(first));
    return builder_.build(after_reasoning(first, calls_or_answer(gap), calls_or_answer(opening)));
  }

 private:
  Rule calls_or_answer(ReplyPart part) {
    std::vector<Rule> options;
    std::vector<GrammarBuilder::Branch> endings;
    if (calls_ && answer_is_free() && !calls_->is_unmarked()) {
      endings = calls_->beginnings();
    } else if (calls_) {
      const Rule calls = builder_.sequence({builder_.spaces(), calls_->calls()});
      if (rules_.choice == ToolChoice::required) return calls;
      if (answer_is_free()) return builder_.choice({calls, calls_->text_unlike_a_call()});
      options.push_back(calls);
    }
    options.push_back(answer(endings));
    if (const std::string_view open = format_.marker_between(part, enclosed_answer); !open.empty()) {
      endings.push_back({std::string(format_.marker_between(enclosed_answer, gap)), builder_.sequence({})});
      options.push_back(builder_.sequence({builder_.spaces(), builder_.marker(open), answer(endings)}));
    }
    return builder_.choice(std::move(options));
  }

  // gpt-oss: each part is a message with a header.
  Rule messages_from(ReplyPart first) {
    const MessageHeaders& headers = *format_.headers;
    const Rule start = builder_.marker(headers.start);
    std::vector<Rule> options;
    if (calls_) options.push_back(calls_->calls());
    if (rules_.choice != ToolChoice::required) {
      if (first == enclosed_answer) return answer({});
      if (answer_is_free()) {
        const Rule call = builder_.sequence({start, options.front()});
        const Rule remark = builder_.text_until({{std::string(format_.marker_between(enclosed_answer, gap)), call}});
        options.push_back(builder_.sequence({builder_.marker(headers.remark), remark}));
      }
      options.push_back(builder_.sequence({builder_.marker(headers.answer), answer({})}));
    }
    const Rule message = builder_.choice(std::move(options));
    const Rule next_message = builder_.sequence({start, message});
    if (first == gap) return next_message;
    if (first == enclosed_answer) {
      return builder_.sequence({builder_.marker(format_.marker_between(enclosed_answer, gap)), next_message});
    }
    return after_reasoning(first, next_message, message);
  }

  // Reasoning that is open, or that the model may open, and `then`. Or else `without`.
  Rule after_reasoning(ReplyPart first, Rule then, Rule without) {
    const std::string_view open = format_.marker_between(opening, reasoning);
    if (open.empty()) return without;
    const Rule thoughts = builder_.text_until({{std::string(format_.marker_between(reasoning, gap)), then}});
    if (first == reasoning) return thoughts;
    return builder_.choice({builder_.sequence({builder_.marker(open), thoughts}), without});
  }

  // `endings` may cut a free answer short. JSON needs no marker after it.
  Rule answer(const std::vector<GrammarBuilder::Branch>& endings) {
    if (answer_is_free()) return builder_.text_until(endings, true);
    if (!json_) {
      json_ =
          json_rule(builder_, *rules_.answer_schema, {.strict = rules_.strict_answer, .origin = "The answer's schema"});
    }
    return builder_.sequence({builder_.spaces(), *json_});
  }

  bool answer_is_free() const { return rules_.choice != ToolChoice::required && !rules_.answer_schema; }

  ReplyFormat format_;
  const ReplyRules& rules_;
  GrammarBuilder builder_;
  std::optional<CallGrammar> calls_;
  std::optional<Rule> json_;
};

}  // namespace

std::optional<Grammar> reply_grammar(ReplyFormat format, const MarkedText& prompt, const ReplyRules& rules) {
  const bool needs_call = rules.choice == ToolChoice::required;
  if (needs_call && rules.tools.empty()) {
    fail(ErrorKind::invalid_argument, "A tool call is required, but there are no tools. Send some.");
  }
  const CallSyntax* syntax = call_syntax_under(rules, format.calls);
  const bool binds_calls = syntax != nullptr && (needs_call || std::ranges::any_of(rules.tools, &Tool::strict));
  if (!binds_calls && !rules.answer_schema) return std::nullopt;
  return ReplyGrammar(format, rules, syntax).build(format.first_part(prompt));
}

}  // namespace scoria
