#include "text/reply/reply_parser.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "text/reply/joined_reply.hpp"
#include "text/reply/template_signs.hpp"

namespace scoria {
namespace {

using namespace scoria::test;

ReplyParser parser_for(std::string_view source, std::string_view prompt = "assistant\n") {
  return {find_reply_format(source), MarkedText(std::string(prompt), Origin::trusted)};
}

struct Case {
  std::string_view source;
  std::string_view prompt;
  std::string_view reply;
  JoinedReply expected;
};

const std::vector<Case> kCases = {
    {kHermes, "", "<think>\nhmm\n\nso\n</think>\n\nFour\n", {"hmm\n\nso", "Four\n"}},
    {kHermes, "<think>\n", "hmm</think>\n\nFour", {"hmm", "Four"}},
    {kHermes, "<think>\n", "hmm </th", {"hmm </th", ""}},
    {kHermes, "<think>\n\n</think>\n\n", "Four", {"", "Four"}},
    {kHermes, "", "<think>\n\n</think>\n\n    code", {"", "    code"}},
    {kHermes, "", "</think> Four", {"", "Four"}},
    {kHermes, "", "<think>a < b <think></think></think>c", {"a < b <think>", "c"}},
    {kHermes, "", "\n Write <think>x</think>.", {"", "\n Write <think>x</think>."}},
    {kHermes, "", "<thin", {"", "<thin"}},
    {kHermes, "", " \n", {"", " \n"}},
    {kNoMarkup, "<think>", "<think>a</think> b", {"", "<think>a</think> b"}},
    {kMistral, "[/INST]", "[THINK]hmm[/THINK][1] Four", {"hmm", "[1] Four"}},
    {kGemma, "<|turn>model\n", "<|channel>thought\nhmm\n<channel|>Four", {"hmm", "Four"}},
    {kGemma, "<|channel>thought\n<channel|>", "thought", {"", "thought"}},
    {kGranite, "", "<think>hmm</think><response>Four <b>\n</response>", {"hmm", "Four <b>"}},
    {kGranite, "", "<response>XML</response>", {"", "<response>XML</response>"}},
    {kCohere, "", "<|START_THINKING|>hmm<|END_THINKING|><|START_RESPONSE|>Four<|END_RESPONSE|>", {"hmm", "Four"}},
    {kHarmony,
     "<|start|>assistant",
     "<|channel|>analysis<|message|>hmm<|end|><|start|>assistant<|channel|>final<|message|>Four",
     {"hmm", "Four"}},
    {kHarmony, "<|start|>assistant", "<|channel|>final<|message|>analysis", {"", "analysis"}},
    {kHarmony, "<|start|>assistant", " to=functions.f<|channel|>commentary json<|message|>{}", {"", "{}"}},
    {kHarmony, "<|channel|>analysis<|message|>", "hmm", {"hmm", ""}},
    {kHarmony, "<|channel|>final<|message|>", "Four", {"", "Four"}},
    {kHarmony, "<|start|>assistant", "to be", {"", "to be"}},
};

TEST(ReplyParser, GivesTheSamePartsWhereverTokensDivideTheReply) {
  for (const Case& c : kCases) {
    for (std::size_t size = 1; size <= c.reply.size(); ++size) {
      ReplyParser parser = parser_for(c.source, c.prompt);
      std::vector<ReplyPiece> events;
      for (std::size_t at = 0; at < c.reply.size(); at += size) parser.push_text(c.reply.substr(at, size), events);
      parser.finish(events);
      ASSERT_EQ(joined(events), c.expected) << c.reply << " in pieces of " << size;
    }
  }
}

TEST(ReplyParser, ControlTokensSpellMarkersButNeverShow) {
  ReplyParser parser = parser_for(kGemma);
  std::vector<ReplyPiece> events;
  parser.push_control("<|channel>", events);
  parser.push_text("thought\na", events);
  parser.push_control("<|other>", events);
  parser.push_text("b", events);
  parser.push_control("<channel|>", events);
  parser.push_text("c", events);
  parser.push_control("<channel|>", events);
  parser.finish(events);
  EXPECT_EQ(joined(events), (JoinedReply{"ab", "c"}));
}

TEST(ReplyParser, HoldsBackOnlyWhatMayBeAMarker) {
  ReplyParser parser = parser_for(kHermes, "<think>");
  std::vector<ReplyPiece> events;
  parser.push_text("é\n</t", events);
  EXPECT_EQ(joined(events), (JoinedReply{"é", ""}));
  parser.push_text("d></think>a <", events);
  EXPECT_EQ(joined(events), (JoinedReply{"é\n</td>", "a <"}));
}

TEST(ReplyParser, AUsersTextDoesNotOpenTheReasoning) {
  ReplyParser parser(find_reply_format(kHermes), MarkedText("Explain <think>", Origin::user));
  std::vector<ReplyPiece> events;
  parser.push_text("A tag.", events);
  EXPECT_EQ(joined(events), (JoinedReply{"", "A tag."}));
}

}  // namespace
}  // namespace scoria
