#include "text/tokenizer/splitter.hpp"

#include <limits>
#include <string>
#include <utility>

#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

Vocabulary hiding_dropped(Vocabulary vocabulary, const KeptTokens& kept) {
  for (TokenId id = 0; vocabulary.contains(id); ++id) {
    if (kept.has_dropped(id)) vocabulary.set_kind(id, TokenKind::control);
  }
  return vocabulary;
}

}  // namespace

bool can_split(const TokenizerSpec& spec, TokenId id) {
  if (spec.vocabulary[id].kind != TokenKind::normal) return false;
  const std::string_view later_mark = spec.alphabet == Alphabet::word_piece ? kContinuationMark : "";
  std::string_view rest = spec.vocabulary[id].text;
  std::string_view mark = rest.starts_with(later_mark) ? later_mark : "";
  rest.remove_prefix(mark.size());
  int characters = 0;
  for (std::string piece; !rest.empty(); ++characters, mark = later_mark) {
    const Utf8Character character = first_character(rest);
    piece.assign(mark).append(rest.substr(0, character.size));
    if (character.status != Utf8Character::Status::valid || !spec.vocabulary.find(piece, TokenKind::normal))
      return false;
    rest.remove_prefix(character.size);
  }
  return characters > 1;
}

Splitter::Splitter(const TokenizerSpec& spec, KeptTokens kept)
    : kept_(std::move(kept)),
      alphabet_(spec.alphabet),
      vocabulary_(hiding_dropped(spec.vocabulary, kept_)),
      bpe_(vocabulary_, spec.bpe),
      word_piece_(vocabulary_,
                  {.unknown = spec.word_piece.unknown, .longest_word = std::numeric_limits<std::size_t>::max()}) {}

std::vector<TokenId> Splitter::split(std::span<const TokenId> ids) const {
  std::vector<TokenId> pieces;
  pieces.reserve(ids.size());
  for (const TokenId id : ids) {
    if (!kept_.has_dropped(id)) {
      pieces.push_back(id);
    } else if (alphabet_ == Alphabet::word_piece) {
      word_piece_.encode(vocabulary_[id].text, pieces);  // a mark at its start becomes that of the first piece
    } else {
      bpe_.encode(vocabulary_[id].text, pieces);
    }
  }
  return pieces;
}

}  // namespace scoria
