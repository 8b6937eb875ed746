#include "api/scripted_engine.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

constexpr std::string_view kTemplate =
    "{{ messages[-1].content }}<think>\n{% if enable_thinking is false %}</think>{% endif %}";
constexpr std::string_view kReply = "hmm</think>\n\nFour";

class Reasoning : public testing::Test {
 protected:
  Engine engine_with(std::string_view source) {
    return detail::EngineAccess::load(tiny_.path(), scripted_device(script_), {.chat_template = std::string(source)},
                                      0);
  }

  void play(Tokens tokens) {
    tokens.push_back(TinyModel::kTurnEnd);
    script_.play(tokens);
  }

  WholeReply ask(std::string_view reply, const ReplyOptions& options) {
    play(bytes_of(reply));
    return read_all(engine_.chat({{"user", "q"}}, options));
  }

  TinyModel tiny_;
  Script script_;
  Engine engine_ = engine_with(kTemplate);
};

TEST_F(Reasoning, ThatThePromptOpenedIsKeptApart) {
  const WholeReply reply = ask(kReply, {.separate_reasoning = true});
  EXPECT_EQ(reply.reasoning, "hmm");
  EXPECT_EQ(reply.text, "Four");
}

TEST_F(Reasoning, IsAllThereIsOfAReplyCutShort) {
  const WholeReply reply = ask(kReply, {.max_tokens = 5, .separate_reasoning = true});
  EXPECT_EQ(reply.reasoning, "hmm</");
  EXPECT_EQ(reply.text, "");
  EXPECT_EQ(reply.reason, FinishReason::length);
}

TEST_F(Reasoning, CanBeTurnedOff) {
  ASSERT_TRUE(engine_.has_think_switch());
  const WholeReply reply = ask("Four", {.think = false, .separate_reasoning = true});
  EXPECT_EQ(script_.prompt, bytes_of("q<think>\n</think>"));
  EXPECT_EQ(reply.reasoning, "");
  EXPECT_EQ(reply.text, "Four");
}

TEST_F(Reasoning, StaysInTheTextUnlessAChatAsksOtherwise) {
  EXPECT_EQ(ask(kReply, {}).text, kReply);

  play(bytes_of(kReply));
  EXPECT_EQ(read_all(engine_.generate("<think>", {.separate_reasoning = true})).text, kReply);

  engine_ = engine_with("{{ messages[-1].content }}");
  EXPECT_FALSE(engine_.has_think_switch());
  EXPECT_EQ(ask("<think>a</think>b", {.separate_reasoning = true}).text, "<think>a</think>b");
}

TEST_F(Reasoning, AGivenTemplateIsCheckedAtLoad) {
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"that was given", "line 2"}, [&] { engine_with("\n{% for"); }));
}

}  // namespace
}  // namespace scoria::test
