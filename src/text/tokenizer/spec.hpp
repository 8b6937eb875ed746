// A tokenizer as data. tokenizer.json and GGUF are both read into this, and a Tokenizer runs it:
//
//   text -> added tokens -> normalizer -> pre-tokenizer -> alphabet -> BPE or WordPiece -> ids
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/token.hpp"
#include "text/tokenizer/alphabet.hpp"
#include "text/tokenizer/vocabulary.hpp"

namespace scoria {

// A token that is looked for in the text before all else, and never split.
struct AddedToken {
  TokenId id = 0;
  bool lstrip = false;       // swallows the white space before it
  bool rstrip = false;       // swallows the white space after it
  bool normalized = false;   // looked for after normalization
  bool single_word = false;  // not recognized next to a letter or digit
};

namespace normalization {

struct Prepend {
  std::string text;
};

struct Replace {
  std::string from;  // not empty
  std::string to;
};

struct Nfc {};

// BertNormalizer. Its parts apply in this order.
struct Bert {
  bool cleans = false;          // drops control characters, and makes all white space a space
  bool spaces_chinese = false;  // puts a space on both sides of each ideograph
  bool strips_accents = false;  // decomposes, and drops the marks that take no room
  bool lowercases = false;
};

using Step = std::variant<Prepend, Replace, Nfc, Bert>;

}  // namespace normalization

namespace pretokenization {

// What becomes of a Split's matches.
enum class Behavior : std::uint8_t { isolated, removed, merged_with_previous, merged_with_next, contiguous };

struct Split {
  std::string pattern;  // a regular expression, as tokenizer.json writes them
  Behavior behavior = Behavior::isolated;
  bool invert = false;  // what lies between the matches counts as the matches
};

enum class Prefix : std::uint8_t { never, first, always };

// Writes `mark` for each space, and before a piece that does not begin with one.
struct MarkSpaces {
  std::string mark;
  Prefix prefix = Prefix::always;
};

using Step = std::variant<Split, MarkSpaces>;

}  // namespace pretokenization

struct Merge {
  TokenId left = 0;
  TokenId right = 0;
  TokenId result = 0;
};

struct BpeSpec {
  // Neighbours are joined by the earliest of `merges` or, given `scores` (one per token), into the best-scored token.
  std::vector<Merge> merges;
  std::vector<float> scores;
  bool ignore_merges = false;  // a word that is a token is not taken apart

  // A character that has no token becomes its `byte` tokens, or else `unknown`, or else nothing.
  std::optional<TokenId> unknown;
  bool fuse_unknown = false;  // one `unknown` for a run of such characters
};

struct WordPieceSpec {
  TokenId unknown = 0;
  std::size_t longest_word = 100;  // in characters; a longer one is unknown
};

// Every id must lie within the vocabulary.
struct TokenizerSpec {
  Vocabulary vocabulary;
  std::vector<AddedToken> added_tokens;
  std::vector<normalization::Step> normalizer;
  std::vector<pretokenization::Step> pre_tokenizer;
  Alphabet alphabet = Alphabet::byte_level;
  BpeSpec bpe;
  WordPieceSpec word_piece;  // takes BPE's place under Alphabet::word_piece
  bool adds_leading_space = false;

  std::optional<TokenId> bos;
  std::optional<TokenId> eos;
  std::vector<TokenId> end_of_turn;  // besides `eos`
  std::vector<TokenId> before_text;  // what encode_with_bos_eos() adds
  std::vector<TokenId> after_text;
};

}  // namespace scoria
