// Text to token ids, and token ids to bytes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.hpp"
#include "text/marked_text.hpp"

namespace scoria {

class KeptTokens;
class Splitter;
struct TokenizerSpec;

// Made by load_tokenizer() from a model's files. It never changes, so threads may share one, and a copy is cheap.
class Tokenizer {
 public:
  explicit Tokenizer(TokenizerSpec spec);

  // One with the same ids that encodes every text with these tokens alone, which choose_kept_tokens() has given.
  Tokenizer restricted_to(const KeptTokens& kept) const;

  const TokenizerSpec& spec() const;

  // Adds no BOS or EOS. Control tokens, and markup such as </think>, are recognized except where they touch a user's
  // bytes. Invalid UTF-8 is read as U+FFFD.
  std::vector<TokenId> encode(const MarkedText& text) const;
  std::vector<TokenId> encode(std::string_view trusted_text) const;

  // encode(), between the BOS and EOS that the model's files ask for, if any. Not for the output of a chat template,
  // which writes its own.
  std::vector<TokenId> encode_with_bos_eos(std::string_view trusted_text) const;

  // The number of ids. A model may have more rows of logits than this.
  std::size_t size() const;

  // What a token stands for, which may be part of a character. A control token gives its name, such as "<|im_end|>";
  // a padding id, within the vocabulary or beyond it, gives nothing.
  std::string token_bytes(TokenId id) const;

  // Whether the token structures a prompt, and is hidden from readers.
  bool is_control(TokenId id) const;

  std::optional<TokenId> bos() const;
  std::optional<TokenId> eos() const;
  // A chat template's `bos_token` and `eos_token`; empty if the model has none.
  std::string bos_text() const;
  std::string eos_text() const;

  // The ids that end a reply, as far as the tokenizer's files tell. A folder's config.json and generation_config.json
  // may name more.
  std::span<const TokenId> end_of_turn_ids() const;

  // Whether encoding puts a space before the text, which decoding has to take off.
  bool adds_leading_space() const;

 private:
  class Pipeline;
  std::shared_ptr<const Pipeline> pipeline_;
  std::shared_ptr<const Splitter> splitter_;  // if it is restricted; refers to the pipeline
};

}  // namespace scoria
