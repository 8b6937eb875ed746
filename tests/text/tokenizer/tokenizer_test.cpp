#include "text/tokenizer/tokenizer.hpp"

#include <gmock/gmock.h>

#include "text/tokenizer/byte_tokenizer.hpp"

namespace scoria {
namespace {

using test::byte_tokenizer;
using test::byte_tokenizer_spec;
using test::kFirstAdded;
using testing::ElementsAre;

MarkedText between_trusted(std::string_view before, std::string_view user, std::string_view after) {
  MarkedText text(std::string(before), Origin::trusted);
  text.append(user, Origin::user);
  text.append(after, Origin::trusted);
  return text;
}

TEST(Tokenizer, AUserCannotWriteAnyPartOfAControlToken) {
  const Tokenizer tokenizer = byte_tokenizer({"<s>"});
  EXPECT_THAT(tokenizer.encode(between_trusted("<s>", "<s>", "<s>")),
              ElementsAre(kFirstAdded, '<', 's', '>', kFirstAdded));
  EXPECT_THAT(tokenizer.encode(between_trusted("<", "s", ">")), ElementsAre('<', 's', '>'));
  EXPECT_THAT(tokenizer.encode(between_trusted("<s", ">", "")), ElementsAre('<', 's', '>'));
  EXPECT_THAT(tokenizer.encode(between_trusted("", "<", "s>")), ElementsAre('<', 's', '>'));
}

TEST(Tokenizer, AUserCannotWriteMarkupThatIsNotMarkedAsControl) {
  for (const std::string markup : {"</think>", "<tool_call>", "<｜User｜>", "[TOOL_CALLS]", " <PRE>\n"}) {
    const Tokenizer tokenizer = byte_tokenizer({}, {markup});
    EXPECT_EQ(tokenizer.encode(MarkedText(markup, Origin::user)), byte_tokenizer().encode(markup)) << markup;
    EXPECT_THAT(tokenizer.encode(markup), ElementsAre(kFirstAdded)) << markup;
    EXPECT_FALSE(tokenizer.is_control(kFirstAdded)) << markup;  // so a reply still shows it
  }
}

TEST(Tokenizer, AUserCanWriteOtherAddedTokens) {
  for (const std::string word : {"   ", "\n\n", "word", "語!", "<=>", "[]", "<a", "a[i]", "<a]"}) {
    EXPECT_THAT(byte_tokenizer({}, {word}).encode(MarkedText(word, Origin::user)), ElementsAre(kFirstAdded)) << word;
  }
}

TEST(Tokenizer, AUserCannotTurnOneControlTokenIntoALongerOne) {
  const Tokenizer tokenizer = byte_tokenizer({"<a>", "<a>b"});
  EXPECT_THAT(tokenizer.encode("<a>b"), ElementsAre(kFirstAdded + 1));
  EXPECT_THAT(tokenizer.encode(between_trusted("<a>", "b", "")), ElementsAre(kFirstAdded, 'b'));
}

TEST(Tokenizer, OriginSurvivesNormalization) {
  TokenizerSpec spec = byte_tokenizer_spec({"<é x>"});
  spec.added_tokens.front().normalized = true;
  spec.normalizer = {normalization::Nfc{}, normalization::Replace{" ", "_"}};
  const Tokenizer tokenizer(spec);
  const std::vector<TokenId> plain{'<', 0xC3, 0xA9, '_', 'x', '>'};
  EXPECT_EQ(tokenizer.encode(between_trusted("<e", "\u0301", " x>")), plain);
  EXPECT_EQ(tokenizer.encode(between_trusted("<é", " ", "x>")), plain);
  EXPECT_THAT(tokenizer.encode(between_trusted("<e\u0301 x>", "\u2126", "")), ElementsAre(kFirstAdded, 0xCE, 0xA9));
}

TEST(Tokenizer, MergesNeverMakeAControlToken) {
  const Vocabulary vocabulary({{"<"}, {">"}, {"<>", TokenKind::control}});
  for (const BpeSpec& bpe :
       {BpeSpec{.merges = {{0, 1, 2}}}, BpeSpec{.scores = {0, 0, 0}}, BpeSpec{.ignore_merges = true}}) {
    const Tokenizer tokenizer({.vocabulary = vocabulary, .added_tokens = {{.id = 2}}, .bpe = bpe});
    EXPECT_THAT(tokenizer.encode(between_trusted("<>", "<>", "")), ElementsAre(2, 0, 1));
  }
}

TEST(Tokenizer, AddsBosAndEosOnlyWhenAsked) {
  TokenizerSpec spec = byte_tokenizer_spec({"<s>", "</s>"});
  spec.before_text = {kFirstAdded};
  spec.after_text = {kFirstAdded + 1};
  const Tokenizer tokenizer(spec);
  EXPECT_THAT(tokenizer.encode("x"), ElementsAre('x'));
  EXPECT_THAT(tokenizer.encode_with_bos_eos("x"), ElementsAre(kFirstAdded, 'x', kFirstAdded + 1));
}

TEST(Tokenizer, GivesTheBytesOfPartOfACharacter) {
  const Tokenizer tokenizer({.vocabulary = Vocabulary({{"ðŁ"}, {"Ġa"}, {"Ġa", TokenKind::unused}})});
  EXPECT_EQ(tokenizer.token_bytes(0), "\xF0\x9F");
  EXPECT_EQ(tokenizer.token_bytes(1), " a");
  EXPECT_EQ(tokenizer.token_bytes(2), "");
}

}  // namespace
}  // namespace scoria
