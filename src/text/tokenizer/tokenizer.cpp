#include "text/tokenizer/tokenizer.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "text/tokenizer/added_tokens.hpp"
#include "text/tokenizer/bpe.hpp"
#include "text/tokenizer/markup.hpp"
#include "text/tokenizer/normalizer.hpp"
#include "text/tokenizer/pre_tokenizer.hpp"
#include "text/tokenizer/spec.hpp"
#include "text/tokenizer/splitter.hpp"
#include "text/tokenizer/utf8.hpp"
#include "text/tokenizer/word_piece.hpp"

namespace scoria {
namespace {

// What the added token replaces in the text: with a Prepend normalizer, "▁word" for "word".
std::string matched_text(const TokenizerSpec& spec, const AddedToken& added) {
  const std::string& text = spec.vocabulary[added.id].text;
  return added.normalized ? normalization::run(spec.normalizer, {text, Origin::trusted}).text() : text;
}

// The visible added tokens that stand for another text than their own.
std::unordered_map<TokenId, Token> respelled_tokens(const TokenizerSpec& spec) {
  std::unordered_map<TokenId, Token> respelled;
  for (const AddedToken& added : spec.added_tokens) {
    const auto& [text, kind] = spec.vocabulary[added.id];
    std::string matched = matched_text(spec, added);
    if (kind != TokenKind::control && matched != text) respelled[added.id] = {std::move(matched), kind};
  }
  return respelled;
}

// Those of the added tokens that are looked for after normalization, or those before it.
AddedTokenFinder added_token_finder(const TokenizerSpec& spec, bool normalized) {
  std::vector<AddedTokenFinder::Pattern> patterns;
  for (const AddedToken& added : spec.added_tokens) {
    if (added.normalized != normalized) continue;
    const Token& token = spec.vocabulary[added.id];
    const bool reserved = token.kind == TokenKind::control || is_markup(bytes_of(token, spec.alphabet));
    patterns.push_back({matched_text(spec, added), added, reserved});
  }
  return AddedTokenFinder(std::move(patterns));
}

}  // namespace

class Tokenizer::Pipeline {
 public:
  explicit Pipeline(TokenizerSpec spec)
      : spec_(std::move(spec)),
        raw_tokens_(added_token_finder(spec_, false)),
        normalized_tokens_(added_token_finder(spec_, true)),
        respelled_(respelled_tokens(spec_)),
        pre_tokenizer_(spec_.pre_tokenizer),
        bpe_(spec_.vocabulary, spec_.bpe),
        word_piece_(spec_.vocabulary, spec_.word_piece),
        end_of_turn_(spec_.end_of_turn) {
    if (spec_.eos) end_of_turn_.push_back(*spec_.eos);
    std::ranges::sort(end_of_turn_);
    end_of_turn_.erase(std::ranges::unique(end_of_turn_).begin(), end_of_turn_.end());
  }

  const TokenizerSpec& spec() const { return spec_; }
  std::span<const TokenId> end_of_turn() const { return end_of_turn_; }

  void encode(const MarkedText& input, std::vector<TokenId>& ids) const {
    const MarkedText text = repair_utf8(input);
    for (const auto& [range, token] : raw_tokens_.split(text)) {
      const MarkedText plain = text.substr(range.begin, range.end - range.begin);
      encode_normalized(normalization::run(spec_.normalizer, plain), range.begin == 0, ids);
      if (token) ids.push_back(*token);
    }
  }

  std::string token_bytes(TokenId id) const {
    if (!spec_.vocabulary.contains(id)) return {};
    const auto respelled = respelled_.find(id);
    return bytes_of(respelled == respelled_.end() ? spec_.vocabulary[id] : respelled->second, spec_.alphabet);
  }

 private:
  void encode_normalized(const MarkedText& text, bool starts_input, std::vector<TokenId>& ids) const {
    for (const auto& [range, token] : normalized_tokens_.split(text)) {
      const std::string_view plain = std::string_view(text.text()).substr(range.begin, range.end - range.begin);
      pre_tokenizer_.for_each_word(plain, starts_input && range.begin == 0,
                                   [&](std::string_view word) { encode_word(word, ids); });
      if (token) ids.push_back(*token);
    }
  }

  void encode_word(std::string_view word, std::vector<TokenId>& ids) const {
    switch (spec_.alphabet) {
      case Alphabet::byte_level: bpe_.encode(spell_byte_level(word), ids); break;
      case Alphabet::sentence_piece: bpe_.encode(word, ids); break;
      case Alphabet::word_piece: word_piece_.encode(word, ids); break;
    }
  }

  TokenizerSpec spec_;
  AddedTokenFinder raw_tokens_;
  AddedTokenFinder normalized_tokens_;
  std::unordered_map<TokenId, Token> respelled_;
  PreTokenizer pre_tokenizer_;
  Bpe bpe_;
  WordPiece word_piece_;
  std::vector<TokenId> end_of_turn_;
};

Tokenizer::Tokenizer(TokenizerSpec spec) : pipeline_(std::make_shared<const Pipeline>(std::move(spec))) {}

Tokenizer Tokenizer::restricted_to(const KeptTokens& kept) const {
  Tokenizer restricted = *this;
  restricted.splitter_ = kept.is_pruned() ? std::make_shared<const Splitter>(spec(), kept) : nullptr;
  return restricted;
}

const TokenizerSpec& Tokenizer::spec() const {
  return pipeline_->spec();
}

std::vector<TokenId> Tokenizer::encode(const MarkedText& text) const {
  std::vector<TokenId> ids;
  pipeline_->encode(text, ids);
  if (splitter_) return splitter_->split(ids);
  return ids;
}

std::vector<TokenId> Tokenizer::encode(std::string_view trusted_text) const {
  return encode(MarkedText(std::string(trusted_text), Origin::trusted));
}

std::vector<TokenId> Tokenizer::encode_with_bos_eos(std::string_view trusted_text) const {
  const TokenizerSpec& spec = pipeline_->spec();
  std::vector<TokenId> ids = encode(trusted_text);
  ids.insert(ids.begin(), spec.before_text.begin(), spec.before_text.end());
  ids.insert(ids.end(), spec.after_text.begin(), spec.after_text.end());
  return ids;
}

std::size_t Tokenizer::size() const {
  return pipeline_->spec().vocabulary.size();
}

std::string Tokenizer::token_bytes(TokenId id) const {
  return pipeline_->token_bytes(id);
}

bool Tokenizer::is_control(TokenId id) const {
  const Vocabulary& vocabulary = pipeline_->spec().vocabulary;
  return vocabulary.contains(id) && vocabulary[id].kind == TokenKind::control;
}

std::optional<TokenId> Tokenizer::bos() const {
  return pipeline_->spec().bos;
}

std::optional<TokenId> Tokenizer::eos() const {
  return pipeline_->spec().eos;
}

std::string Tokenizer::bos_text() const {
  const std::optional<TokenId> id = bos();
  return id ? token_bytes(*id) : std::string();
}

std::string Tokenizer::eos_text() const {
  const std::optional<TokenId> id = eos();
  return id ? token_bytes(*id) : std::string();
}

std::span<const TokenId> Tokenizer::end_of_turn_ids() const {
  return pipeline_->end_of_turn();
}

bool Tokenizer::adds_leading_space() const {
  return pipeline_->spec().adds_leading_space;
}

}  // namespace scoria
