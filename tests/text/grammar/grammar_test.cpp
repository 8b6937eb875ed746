#include "text/grammar/grammar.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "base/json.hpp"
#include "support/fails_with.hpp"
#include "text/grammar/json_schema.hpp"
#include "text/grammar/matcher.hpp"
#include "text/tokenizer/byte_tokenizer.hpp"

namespace scoria {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

const std::vector<std::string> kControls{"<end>", "<|call|>", "<|\"|>"};
const std::vector<std::string> kWords{"\"},{\"", "a\":1,\"a\"", "a\":1,\"b\"", " {", "</think>", "</think>x", "abcd"};
constexpr TokenId kEnd = 256;
constexpr TokenId kCall = 257;
constexpr TokenId kQuote = 258;

TokenId word(std::string_view text) {
  return static_cast<TokenId>(kEnd + kControls.size() + (std::ranges::find(kWords, text) - kWords.begin()));
}

std::shared_ptr<const TokenIndex> make_index(bool adds_leading_space) {
  TokenizerSpec spec = test::byte_tokenizer_spec(kControls, kWords);
  spec.adds_leading_space = adds_leading_space;
  return std::make_shared<const TokenIndex>(Tokenizer(std::move(spec)));
}

bool allows(Matcher& matcher, TokenId id) {
  return (matcher.mask()[id / 32] >> (id % 32) & 1U) != 0;
}

std::vector<TokenId> allowed(Matcher& matcher) {
  std::vector<TokenId> ids;
  for (TokenId id = 0; id <= word(kWords.back()); ++id) {
    if (allows(matcher, id)) ids.push_back(id);
  }
  return ids;
}

// Byte by byte, as long as the mask allows.
bool write(Matcher& matcher, std::string_view text) {
  return std::ranges::all_of(text, [&](unsigned char byte) {
    if (!allows(matcher, byte)) return false;
    matcher.accept(byte);
    return true;
  });
}

class Grammars : public testing::Test {
 protected:
  Matcher after(Rule rule, std::string_view text) {
    Matcher matcher(b.build(rule), index_, {kEnd}, TextPosition::start);
    EXPECT_TRUE(write(matcher, text)) << text;
    return matcher;
  }

  bool matches(Rule rule, std::string_view text) {
    Matcher matcher = after(rule, "");
    return write(matcher, text) && allows(matcher, kEnd);
  }

  Rule json(std::string_view schema, JsonDialect dialect = {}) {
    return json_rule(b, parse_json(schema, "The test"), {.strict = true, .dialect = dialect});
  }

  GrammarBuilder b;

 private:
  std::shared_ptr<const TokenIndex> index_ = make_index(false);
};

TEST_F(Grammars, CombineRules) {
  const Rule rule = b.sequence(
      {b.optional(b.literal("a")), b.repeat(b.optional(b.choice({b.literal("b"), b.literal("bc")}))), b.literal("")});
  for (const char* text : {"", "a", "abbcb", "bc"}) EXPECT_TRUE(matches(rule, text)) << text;
  for (const char* text : {"aa", "c", "bcc", "ba"}) EXPECT_FALSE(matches(rule, text)) << text;
}

TEST_F(Grammars, NeverEnterAnOptionThatCannotEnd) {
  const Rule dead_end = b.sequence({b.literal("a"), b.choice({})});
  Matcher matcher = after(b.sequence({b.repeat(dead_end), b.choice({dead_end, b.literal("b")})}), "");
  EXPECT_THAT(allowed(matcher), ElementsAre('b'));
  EXPECT_TRUE(test::fails_with(ErrorKind::invalid_argument, {"No text matches"}, [&] { b.build(dead_end); }));
}

TEST_F(Grammars, BoundWhiteSpace) {
  for (const char* text : {"", " ", "\n\n", "\r\n\t\t", "\n        "}) EXPECT_TRUE(matches(b.spaces(), text));
  for (const char space : {' ', '\n', '\t'}) EXPECT_FALSE(matches(b.spaces(), std::string(50, space)));
}

TEST_F(Grammars, LetControlTokensSpellOnlyMarkers) {
  Matcher literal = after(b.literal("<|call|>"), "");
  EXPECT_THAT(allowed(literal), ElementsAre('<'));

  Matcher marker = after(b.marker("to<|call|>!"), "to");
  EXPECT_THAT(allowed(marker), ElementsAre('<', kCall));
  marker.accept(kCall);
  EXPECT_THAT(allowed(marker), ElementsAre('!'));
}

TEST_F(Grammars, EndATextAtItsFirstMarker) {
  const std::vector<GrammarBuilder::Branch> branches{{"aab", b.literal("1")}, {"</think>", b.literal("2")}};
  const Rule rule = b.text_until(branches);
  for (const char* text : {"aab1", "aaab1", "é ab\n</</think>2"}) EXPECT_TRUE(matches(rule, text)) << text;
  for (const char* text : {"", "aa", "aab2", "aab aab1", "aab</think>2",
                           "\xff"
                           "aab1",
                           "\xc3"
                           "aab1"}) {
    EXPECT_FALSE(matches(rule, text)) << text;
  }
  EXPECT_TRUE(matches(b.text_until(branches, true), "aa"));
  EXPECT_FALSE(matches(b.text_until(branches, true), "aab"));

  Matcher matcher = after(rule, "hm");
  EXPECT_TRUE(allows(matcher, word("</think>")));
  EXPECT_FALSE(allows(matcher, word("</think>x")));
  EXPECT_TRUE(allows(matcher, word("abcd")));
  write(matcher, "a");
  EXPECT_FALSE(allows(matcher, word("abcd")));
}

TEST_F(Grammars, AllowAControlTokenInATextOnlyAsItsMarker) {
  Matcher matcher = after(b.text_until({{"<|call|>", b.literal("x")}}, true), "so");
  EXPECT_FALSE(allows(matcher, kQuote));
  matcher.accept(kCall);
  EXPECT_THAT(allowed(matcher), ElementsAre('x'));
}

TEST_F(Grammars, RefuseAForbiddenTokenAndStayAsTheyWere) {
  Matcher matcher = after(b.literal("ab"), "a");
  for (const TokenId id : {TokenId{'a'}, kEnd, kCall, -1, 1'000'000}) {
    EXPECT_TRUE(test::fails_with(ErrorKind::invalid_argument, {"forbids"}, [&] { matcher.accept(id); })) << id;
  }
  matcher.accept('b');
  EXPECT_THAT(allowed(matcher), ElementsAre(kEnd));
}

TEST_F(Grammars, DropOneLeadingSpaceWhereTheDetokenizerDoes) {
  const Grammar grammar = b.build(b.literal("{{"));
  Matcher start(grammar, make_index(true), {kEnd}, TextPosition::start);
  EXPECT_THAT(allowed(start), UnorderedElementsAre(' ', '{', word(" {")));
  start.accept(' ');
  EXPECT_THAT(allowed(start), ElementsAre('{'));

  Matcher continuation(grammar, make_index(true), {kEnd}, TextPosition::continuation);
  EXPECT_THAT(allowed(continuation), ElementsAre('{'));
}

TEST_F(Grammars, FollowTokensAcrossRules) {
  const std::string item = R"("items": {"properties": {"k": {"type": "string"}}})";
  Matcher two = after(json(R"({"maxItems": 2, )" + item + "}"), R"([{"k":"v)");
  two.accept(word("\"},{\""));
  write(two, R"(k":"v)");
  EXPECT_FALSE(allows(two, word("\"},{\"")));
}

TEST_F(Grammars, SeeAKeyRepeatedWithinOneToken) {
  Matcher matcher = after(json(R"({"type": "object"})"), "{\"");
  EXPECT_FALSE(allows(matcher, word("a\":1,\"a\"")));
  EXPECT_TRUE(allows(matcher, word("a\":1,\"b\"")));
}

TEST_F(Grammars, AllowOnlyBytesThatLeadToAValidCharacter) {
  Matcher accent = after(json(R"({"type": "string", "pattern": "^[é🦊]$"})"), "\"");
  EXPECT_THAT(allowed(accent), ElementsAre('\\', 0xC3, 0xF0));
  write(accent, "\\u");
  EXPECT_THAT(allowed(accent), ElementsAre('0', 'D', 'd'));

  const Rule string = json(R"({"type": "string"})");
  for (const char* start : {"\xc0", "\xe0\x9f", "\xed\xa0", "\xf4\x90", "\xf5", "\x80", "\\udc", "\\ud800\"", "\n"}) {
    Matcher matcher = after(string, "\"");
    EXPECT_FALSE(write(matcher, start)) << start;
  }
}

TEST_F(Grammars, WriteGemmasDialect) {
  const Rule rule = json(R"({"properties": {"a": {"type": "string", "maxLength": 7}, "b": {"enum": ["x\"", 1]},
                                            "c": {"type": "object"}}})",
                         {.quote = "<|\"|>", .bare_keys = true});
  for (const char* text : {"{a:<|\"|>\"\\\n<|\"|>}", "{b:<|\"|>x\"<|\"|>}", "{b:1,c:{k:[],kk:null}}"}) {
    EXPECT_TRUE(matches(rule, text)) << text;
  }
  for (const char* text : {"{\"b\":1}", "{a:<|\"|>12345678<|\"|>}", "{a:<|\"|><|\"|><|\"|>}", "{c:{k:1,k:1}}"}) {
    EXPECT_FALSE(matches(rule, text)) << text;
  }
  Matcher matcher = after(rule, "{a:");
  matcher.accept(kQuote);
  write(matcher, "1234567");
  EXPECT_THAT(allowed(matcher), ElementsAre('<', kQuote));
}

TEST_F(Grammars, ResolveReferencesInTheRootOfAPart) {
  const Json root = parse_json(R"({"$defs": {"a": {"const": 1}, "b": {"if": {}}}, "x": {"$ref": "#/$defs/a"},
                                   "y": {"$ref": "#/$defs/b"}})",
                               "The test");
  grammar::SchemaDocument document(root);
  const SchemaOptions options{.strict = true, .origin = "The tool", .document = &document};
  EXPECT_TRUE(matches(json_rule(b, root["x"], options), "1"));
  EXPECT_TRUE(test::fails_with(ErrorKind::invalid_argument, {"The tool has \"if\"", "#/$defs/b"},
                               [&] { json_rule(b, root["y"], options); }));
}

}  // namespace
}  // namespace scoria
