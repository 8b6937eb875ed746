#include "text/tokenizer/detokenizer.hpp"

#include <gmock/gmock.h>

#include "text/tokenizer/byte_tokenizer.hpp"

namespace scoria {
namespace {

using test::byte_tokenizer;
using test::byte_tokenizer_spec;
using test::kFirstAdded;
using testing::ElementsAre;

// One for each id, and one from finish().
std::vector<std::string> pieces_of(const Tokenizer& tokenizer, const std::vector<TokenId>& ids) {
  Detokenizer detokenizer(tokenizer, TextPosition::start);
  std::vector<std::string> pieces;
  pieces.reserve(ids.size() + 1);
  for (const TokenId id : ids) pieces.push_back(detokenizer.push(id));
  pieces.push_back(detokenizer.finish());
  return pieces;
}

TEST(Detokenizer, HoldsBackAnUnfinishedCharacter) {
  EXPECT_THAT(pieces_of(byte_tokenizer(), {0xF0, 0x9F, 0xA6, 0x8A, '!'}), ElementsAre("", "", "", "🦊", "!", ""));
}

TEST(Detokenizer, ReplacesBadBytesAsSoonAsTheyAreKnownToBeBad) {
  struct Case {
    std::string_view why;
    std::vector<TokenId> bytes;
    std::vector<std::string> pieces;
  };
  const std::vector<Case> cases = {
      {"interrupted", {0xE2, 0x82, 0x41}, {"", "", "\uFFFDA", ""}},
      {"no lead byte", {0x80}, {"\uFFFD", ""}},
      {"overlong", {0xC0, 0xAF}, {"\uFFFD", "\uFFFD", ""}},
      {"a surrogate", {0xED, 0xA0, 0x80}, {"", "\uFFFD\uFFFD", "\uFFFD", ""}},
      {"past U+10FFFF", {0xF4, 0x90}, {"", "\uFFFD\uFFFD", ""}},
      {"cut off", {0xF0, 0x9F}, {"", "", "\uFFFD"}},
  };
  const Tokenizer tokenizer = byte_tokenizer();
  for (const Case& c : cases) {
    SCOPED_TRACE(c.why);
    EXPECT_EQ(pieces_of(tokenizer, c.bytes), c.pieces);
    std::string whole;
    for (const std::string& piece : c.pieces) whole += piece;
    EXPECT_EQ(detokenize(tokenizer, c.bytes, TextPosition::start), whole);
  }
}

TEST(Detokenizer, HidesControlAndPaddingIds) {
  const Tokenizer tokenizer = byte_tokenizer({"<s>"}, {"<think>"});
  EXPECT_THAT(pieces_of(tokenizer, {kFirstAdded, kFirstAdded + 1, kFirstAdded + 2, -1}),
              ElementsAre("", "<think>", "", "", ""));
}

TEST(Detokenizer, DropsOneLeadingSpaceOnlyAtTheStartOfAText) {
  TokenizerSpec spec = byte_tokenizer_spec({"<s>"});
  spec.adds_leading_space = true;
  const Tokenizer tokenizer(spec);
  const std::vector<TokenId> ids{kFirstAdded, ' ', ' ', 'a'};
  EXPECT_EQ(detokenize(tokenizer, ids, TextPosition::start), " a");
  EXPECT_EQ(detokenize(tokenizer, ids, TextPosition::continuation), "  a");
  EXPECT_EQ(detokenize(byte_tokenizer({"<s>"}), ids, TextPosition::start), "  a");
}

}  // namespace
}  // namespace scoria
