#include "text/tokenizer/word_piece.hpp"

#include <algorithm>
#include <string>

#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

bool is_longer(std::string_view word, std::size_t characters) {
  for (; characters > 0 && !word.empty(); --characters) word.remove_prefix(first_character(word).size);
  return !word.empty();
}

}  // namespace

WordPiece::WordPiece(const Vocabulary& vocabulary, WordPieceSpec spec) : vocabulary_(vocabulary), spec_(spec) {
  for (TokenId id = 0; vocabulary.contains(id); ++id) {
    longest_token_ = std::max(longest_token_, vocabulary[id].text.size());
  }
}

void WordPiece::encode(std::string_view word, std::vector<TokenId>& ids) const {
  const std::size_t before = ids.size();
  if (!is_longer(word, spec_.longest_word) && append_pieces(word, ids)) return;
  ids.resize(before);
  ids.push_back(spec_.unknown);
}

bool WordPiece::append_pieces(std::string_view word, std::vector<TokenId>& ids) const {
  for (std::string_view mark; !word.empty(); mark = kContinuationMark) {
    const std::optional<TokenId> id = take_longest(mark, word);
    if (!id) return false;
    ids.push_back(*id);
  }
  return true;
}

// Takes the token's text off `rest`. Tokens are whole characters, so a piece that ends within one finds none.
std::optional<TokenId> WordPiece::take_longest(std::string_view mark, std::string_view& rest) const {
  for (std::string piece = std::string(mark).append(rest.substr(0, longest_token_)); piece.size() > mark.size();
       piece.pop_back()) {
    const std::optional<TokenId> id = vocabulary_.find(piece);
    if (!id || vocabulary_[*id].kind == TokenKind::control) continue;
    rest.remove_prefix(piece.size() - mark.size());
    return id;
  }
  return std::nullopt;
}

void add_bert_splits(std::vector<pretokenization::Step>& steps) {
  steps.emplace_back(pretokenization::Split{R"(\s+)", pretokenization::Behavior::removed});
  steps.emplace_back(pretokenization::Split{R"([\p{P}$+<=>^`|~])"});  // ASCII's symbols count too
}

}  // namespace scoria
