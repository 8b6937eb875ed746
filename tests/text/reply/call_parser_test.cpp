#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/json.hpp"
#include "text/reply/joined_reply.hpp"
#include "text/reply/reply_grammar.hpp"
#include "text/reply/reply_parser.hpp"
#include "text/reply/template_signs.hpp"

namespace scoria {
namespace {

using namespace scoria::test;

std::shared_ptr<const Json> json(std::string_view text) {
  return std::make_shared<const Json>(parse_json(text, "The schema"));
}

ReplyRules one_tool() {
  return {.tools = {{"f", json(R"({"$defs": {"n": {"type": "integer"}, "loop": {"anyOf": [{"$ref": "#/$defs/loop"}]},
    "a/b c": {"type": "string"}},
    "properties": {"s": {"type": "string"}, "n": {"$ref": "#/$defs/n"}, "list": {"type": "array"},
    "escaped": {"$ref": "#/$defs/a~1b%20c"},
    "maybe": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "loop": {"$ref": "#/$defs/loop"}}})")}}};
}

ReplyParser parser_for(std::string_view source, const ReplyRules& rules = one_tool()) {
  return {find_reply_format(source), MarkedText(), rules};
}

struct Case {
  std::string_view source;
  std::string_view reply;
  JoinedReply expected;
};

void expect_in_any_division(const Case& c, const ReplyRules& rules = one_tool()) {
  for (std::size_t size = 1; size <= c.reply.size(); ++size) {
    ReplyParser parser = parser_for(c.source, rules);
    std::vector<ReplyPiece> pieces;
    for (std::size_t at = 0; at < c.reply.size(); at += size) parser.push_text(c.reply.substr(at, size), pieces);
    parser.finish(pieces);
    ASSERT_EQ(joined(pieces), c.expected) << c.reply << " in pieces of " << size;
  }
}

JoinedReply call(std::string arguments, std::string answer = "") {
  return {"", std::move(answer), {{"f", std::move(arguments)}}};
}

const JoinedReply kTwoCalls{.calls = {{"f", R"({"n":1})"}, {"f", "{}"}}};

TEST(CallParser, ReadsEachSyntax) {
  const Case cases[] = {
      {kHermes, R"(<tool_call>{"name":"f","arguments":{"n":1}}</tool_call> <tool_call> {"name" : "f"} </tool_call>)",
       kTwoCalls},
      {kLlama, R"( {"name": "f", "parameters": {"n":1}}; {"type": "function", "name": "f", "parameters": {}})",
       kTwoCalls},
      {kLlama, R"(<|python_tag|>{"name": "f", "parameters": {}})", call("{}")},
      {kNemo, R"([TOOL_CALLS] [{"name": "f", "arguments": {"n":1}, "id": "abc"}, {"name": "f", "arguments": {}}])",
       kTwoCalls},
      {kMistral, R"([TOOL_CALLS]f[CALL_ID]abc[ARGS]{"n":1}[TOOL_CALLS]f[ARGS]{})", kTwoCalls},
      {kXml,
       "<tool_call>\n<function=f>\n<parameter=n>\n1\n</parameter>\n</function>\n</tool_call><function=f></function>",
       kTwoCalls},
      {kGlm, "<tool_call>f\n<arg_key>n</arg_key>\n<arg_value>1</arg_value>\n</tool_call><tool_call>f</tool_call>",
       kTwoCalls},
      {kGemma, "<|tool_call>call:f{n:1}<tool_call|><|tool_call>call:f{}<tool_call|>", kTwoCalls},
      {kGemma, R"(<|tool_call>call:f{ <|"|>a:<|"|>:[None,<|"|>"}<|"|>], b c: "x,y"})",
       call(R"({"a:":[null,"\"}"],"b c":"x,y"})")},
      {kGranite, R"(<|tool_call|>[{"arguments": {"n":1}, "name": "f"}, {"name": "f", "arguments": {}}])", kTwoCalls},
      {kPhi, R"(<|tool_call|>[{"name": "f", "arguments": {"n":1}}, {"name": "f"}]<|/tool_call|>)", kTwoCalls},
      {kHarmony, " to=functions.f<|channel|>commentary json<|message|>{}", call("{}")},
      {kHarmony,
       "<|channel|>analysis<|message|>hmm<|end|><|start|>assistant<|channel|>commentary<|message|>Wait.<|end|>"
       "<|start|>assistant<|channel|>commentary to=functions.f <|constrain|>json<|message|>{}",
       {"hmm", "Wait.", {{"f", "{}"}}}},
  };
  for (const Case& c : cases) expect_in_any_division(c);
}

TEST(CallParser, KeepsTheTextAroundCalls) {
  const Case cases[] = {
      {kHermes, "See <tool_call>:\n\n<tool_call>{\"name\": \"f\"}</tool_call>\n", call("{}", "See <tool_call>:")},
      {kHermes, R"(<tool_call>{"name": "f"}</tool_call> Done. )", call("{}", "Done. ")},
      {kHermes, R"(<think><tool_call>{"name": "f"}</think>No)", {R"(<tool_call>{"name": "f"})", "No"}},
      {kHermes, R"(<tool_call>{"name": "f", "arguments": {}, "x": 1})", call("{}", R"(, "x": 1})")},
  };
  for (const Case& c : cases) expect_in_any_division(c);
}

TEST(CallParser, GivesBackWhatIsNoCall) {
  const Case cases[] = {
      {kHermes, "a \n<tool_call"},
      {kHermes, "a <tool_call>\n{oops}\n</tool_call> "},
      {kHermes, R"(<tool_call>{"name": "f)"},
      {kHermes, R"(<tool_call>{"name": "", "arguments": {}}</tool_call>)"},
      {kHermes, R"(<tool_call>{"arguments": {"n": 1}}</tool_call>)"},
      {kHermes, R"(<tool_call>{"name": "f", "name": "g"}</tool_call>)"},
      {kHermes, R"(<tool_call>{"name": "f", "arguments": 5}</tool_call>)"},
      {kLlama, R"( {"name": "Ada", "parameters": {}})"},
      {kLlama, R"({"name": "f"})"},
      {kLlama, R"(Send {"name": "f", "parameters": {}})"},
      {kNemo, "[TOOL_CALLS][1]"},
      {kMistral, "[TOOL_CALLS]f[ARGS]oops"},
      {kXml, "<tool_call>\n<function=f>\noops</function>"},
      {kGlm, "<tool_call> is a tag"},
      {kGemma, "<|tool_call>call:f(1)<tool_call|>"},
      {kHarmony, "to=functions.f<|channel|>commentary<|message|>oops"},
  };
  for (const Case& c : cases) expect_in_any_division({c.source, c.reply, {.answer = std::string(c.reply)}});
}

TEST(CallParser, ReadsTheLongestNameThatARequestMayHave) {
  const std::string name(kMaxToolNameBytes, 'f');
  ReplyParser parser = parser_for(kHermes, {.tools = {{name}}});
  std::vector<ReplyPiece> pieces;
  parser.push_text(R"(<tool_call>{"name": ")" + name + R"(", "arguments": {}}</tool_call>)", pieces);
  parser.finish(pieces);
  EXPECT_EQ(joined(pieces), (JoinedReply{.calls = {{name, "{}"}}}));
}

TEST(CallParser, GivesBackWholeCharactersOfAControlToken) {
  for (const std::string& start :
       {"[TOOL_CALLS]" + std::string(kMaxToolNameBytes - 1, 'f'), "[TOOL_CALLS]f[CALL_ID]" + std::string(127, 'a')}) {
    ReplyParser parser = parser_for(kMistral);
    std::vector<ReplyPiece> pieces;
    parser.push_text(start, pieces);
    parser.push_control("｜end｜", pieces);
    parser.finish(pieces);
    EXPECT_EQ(joined(pieces).answer, start + "｜");
  }
}

TEST(CallParser, PassesOnFlawedCallsAndLeavesCutOnesUnfinished) {
  const Case cases[] = {
      {kHermes, R"(<tool_call>{{"name": "f", "arguments": {}}}</tool_call>)", call("{}")},
      {kHermes, R"(<tool_call>{"name": "other"}</tool_call>)", {.calls = {{"other", "{}"}}}},
      {kHermes, R"(<tool_call>{"name": "f", "arguments": {"n": 1}</tool_call>)", call(R"({"n": 1})")},
      {kHermes, R"(<tool_call>{"name": "f", "arguments": {'n': [1</tool_call>ok)", call("{'n': [1", "ok")},
      {kHermes, "<tool_call>{\"name\": \"f\", \"arguments\": {\"s\": \"a\nb\\\n\"}}", call(R"({"s": "a\nb\\\n"})")},
      {kHermes, R"(<tool_call>{"name": "f", "arguments": {"s": "a)", call(R"({"s": "a)")},
      {kXml, "<function=f><parameter=n>12", call(R"({"n":12)")},
      {kGemma, "<|tool_call>call:f{n:12", call(R"({"n":12)")},
  };
  for (const Case& c : cases) expect_in_any_division(c);
}

TEST(CallParser, TypesTaggedValuesByTheSchema) {
  const std::array<std::string, 3> cases[] = {
      {"s", "12", R"("12")"},
      {"s", " [1]\n", R"(" [1]\n")"},
      {"s", "", R"("")"},
      {"s", "</parameter> </tool_call>\x01", R"("</parameter> </tool_call>\u0001")"},
      {"n", " -12 ", "-12"},
      {"n", "1 or 2", R"("1 or 2")"},
      {"n", "None", "null"},
      {"list", R"([1, "]"])", R"([1, "]"])"},
      {"maybe", "None", "null"},
      {"maybe", "true", R"("true")"},
      {"escaped", "12", R"("12")"},
      {"loop", "1.5", "1.5"},
      {"unknown", "True", "true"},
      {"unknown", R"({"a": 1})", R"({"a": 1})"},
      {"unknown", "[a link]", R"("[a link]")"},
  };
  for (const auto& [key, text, value] : cases) {
    const std::string reply = fmt::format("<function=f>\n<parameter={}>\n{}\n</parameter>\n</function>", key, text);
    expect_in_any_division({kXml, reply, call(fmt::format(R"({{"{}":{}}})", key, value))});
  }
}

TEST(CallParser, StreamsALongArgument) {
  const Case cases[] = {
      {kHermes, R"(<tool_call>{"name": "f", "arguments": {"s": ")"},
      {kLlama, R"({"name": "f", "parameters": {"s": ")"},
      {kXml, "<function=f><parameter=s>\n"},
      {kXml, "<function=f><parameter=maybe>\n"},
      {kXml, "<function=f><parameter=list>\n[\""},
      {kGemma, R"(<|tool_call>call:f{s:<|"|>)"},
  };
  const std::string line(1000, '1');
  for (const Case& c : cases) {
    ReplyParser parser = parser_for(c.source);
    std::vector<ReplyPiece> pieces;
    parser.push_text(std::string(c.reply) + line, pieces);
    pieces.clear();
    parser.push_text(line, pieces);
    ASSERT_EQ(pieces.size(), 1) << c.reply;
    EXPECT_EQ(std::get<ToolCallPiece>(pieces[0]).arguments, line) << c.reply;
  }
}

constexpr std::string_view kTwoInHermes = R"(<tool_call>{"name": "f"}</tool_call><tool_call>{"name": "f"}</tool_call>)";

TEST(CallParser, IsDoneAtASecondCallThatIsNotAllowed) {
  ReplyRules rules = one_tool();
  rules.parallel_calls = false;
  expect_in_any_division({kHermes, kTwoInHermes, call("{}")}, rules);
  ReplyParser parser = parser_for(kHermes, rules);
  std::vector<ReplyPiece> pieces;
  for (const bool is_second : {false, true}) {
    parser.push_text(kTwoInHermes.substr(0, kTwoInHermes.size() / 2), pieces);
    EXPECT_EQ(parser.done(), is_second);
  }
}

TEST(CallParser, FindsNoCallIfNoneIsAllowed) {
  for (const ReplyRules& rules : {ReplyRules(), ReplyRules{one_tool().tools, ToolChoice::none}}) {
    expect_in_any_division({kHermes, kTwoInHermes, {.answer = std::string(kTwoInHermes)}}, rules);
  }
}

TEST(CallParser, TakesNoPartOfAnAnswerInJsonForMarkup) {
  ReplyRules rules = one_tool();
  rules.answer_schema = json(R"({"properties": {"name": {}, "parameters": {}}})");
  const Case cases[] = {
      {kLlama, R"({"name": "f", "parameters": {}})", {"", R"({"name": "f", "parameters": {}})"}},
      {kLlama, R"(<|python_tag|>{"name": "f", "parameters": {}})", call("{}")},
      {kXml, R"(["<function=f></function>"])", {"", R"(["<function=f></function>"])"}},
      {kGranite, R"(<think>a</think><response>["</response>"])", {"a", R"(["</response>"])"}},
  };
  for (const Case& c : cases) expect_in_any_division(c, rules);
}

TEST(ReplyGrammar, IsNeededOnlyWhereTheRulesBind) {
  const auto needs_mask = [](bool strict, ToolChoice choice) {
    return reply_grammar(find_reply_format(kHermes), MarkedText(), {{{"f", nullptr, strict}}, choice}).has_value();
  };
  EXPECT_FALSE(needs_mask(false, ToolChoice::automatic));
  EXPECT_FALSE(needs_mask(true, ToolChoice::none));
  EXPECT_TRUE(needs_mask(true, ToolChoice::automatic));
  EXPECT_TRUE(needs_mask(false, ToolChoice::required));
}

}  // namespace
}  // namespace scoria
