#include "text/tokenizer/from_gguf.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "formats/file_limits.hpp"
#include "text/tokenizer/gguf_pipelines.hpp"
#include "text/tokenizer/markup.hpp"
#include "text/tokenizer/reading.hpp"
#include "text/tokenizer/word_piece.hpp"

namespace scoria {
namespace {

// A file names one EOS, which need not be the token that its chat template ends a turn with.
constexpr auto kEndOfTurnTexts = std::to_array<std::string_view>({
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
    "<end_of_turn>",
    "<eos>",
    "<turn|>",
    "<|tool_response>",
});

std::string_view architecture_of(const GgufMetadata& metadata) {
  return metadata.string("general.architecture").value_or("");
}

// By GGUF's numbers. A kind is written as the last that it has.
constexpr std::array kTokenKinds{
    TokenKind::normal,  // undefined
    TokenKind::normal,
    TokenKind::control,  // unknown
    TokenKind::control, TokenKind::user_defined, TokenKind::unused, TokenKind::byte,
};

TokenKind kind_of(std::int64_t token_type, const GgufMetadata& metadata) {
  if (token_type < 0 || token_type >= std::ssize(kTokenKinds)) {
    refuse_tokenizer(metadata.origin(), fmt::format("the token type {}", token_type));
  }
  return kTokenKinds[static_cast<std::size_t>(token_type)];
}

std::vector<Token> read_tokens(const GgufMetadata& metadata) {
  const auto texts = metadata.strings("tokenizer.ggml.tokens");
  if (!texts || texts->empty()) metadata.reject("tokenizer.ggml.tokens", "a list of strings");
  check_limit(metadata.origin(), texts->size(), kMaxTokens, "tokens");
  const auto types = metadata.integers("tokenizer.ggml.token_type");
  if (types && types->size() != texts->size()) metadata.reject("tokenizer.ggml.token_type", "a type for each token");

  std::vector<Token> tokens;
  tokens.reserve(texts->size());
  for (std::size_t id = 0; id < texts->size(); ++id) {
    check_limit(metadata.origin(), (*texts)[id].size(), kMaxTokenBytes, "bytes in a token");
    tokens.push_back({std::string((*texts)[id]), types ? kind_of((*types)[id], metadata) : TokenKind::normal});
  }
  return tokens;
}

// The converter writes Gemma's user-defined runs of marks as runs of spaces.
void restore_space_marks(std::vector<Token>& tokens) {
  for (auto& [text, kind] : tokens) {
    if (kind != TokenKind::user_defined || text.find_first_not_of(' ') != std::string::npos) continue;
    const std::size_t count = std::exchange(text, {}).size();
    for (std::size_t i = 0; i < count; ++i) text += kSpaceMark;
  }
}

std::optional<TokenId> read_id(const GgufMetadata& metadata, std::string_view key, const Vocabulary& vocabulary) {
  const std::optional<std::int64_t> id = metadata.integer(key);
  if (!id || *id == -1 || *id == UINT32_MAX) return std::nullopt;  // two ways in which converters have written "none"
  if (!vocabulary.contains(*id)) metadata.reject(key, fmt::format("a token id below {}", vocabulary.size()));
  return static_cast<TokenId>(*id);
}

const GgufPipeline& read_pipeline(const GgufMetadata& metadata) {
  std::optional<std::string_view> name = metadata.string("tokenizer.ggml.pre");
  if (!name && architecture_of(metadata) == "gpt2") name = "gpt-2";
  if (!name) {
    fail(ErrorKind::bad_file,
         "{} does not say how its tokenizer splits text (tokenizer.ggml.pre). Use a newer conversion of the model.",
         metadata.origin());
  }
  const GgufPipeline* pipeline = find_gguf_pipeline(*name, architecture_of(metadata));
  if (pipeline == nullptr) refuse_tokenizer(metadata.origin(), "the pre-tokenizer " + in_quotes(*name));
  return *pipeline;
}

void read_bos_and_eos(const GgufMetadata& metadata, bool usually_adds_bos, TokenizerSpec& spec) {
  spec.bos = read_id(metadata, "tokenizer.ggml.bos_token_id", spec.vocabulary);
  spec.eos = read_id(metadata, "tokenizer.ggml.eos_token_id", spec.vocabulary);
  if (spec.bos && metadata.boolean("tokenizer.ggml.add_bos_token").value_or(usually_adds_bos)) {
    spec.before_text = {*spec.bos};
  }
  if (spec.eos && metadata.boolean("tokenizer.ggml.add_eos_token").value_or(false)) spec.after_text = {*spec.eos};
}

std::vector<Merge> read_merges(const GgufMetadata& metadata, const Vocabulary& vocabulary) {
  const auto lines = metadata.strings("tokenizer.ggml.merges");
  if (!lines) metadata.reject("tokenizer.ggml.merges", "a list of strings");
  std::vector<MergeText> merges;
  merges.reserve(lines->size());
  for (const std::string_view line : *lines) merges.push_back(split_merge(line, metadata.origin()));
  return resolve_merges(merges, vocabulary, metadata.origin());
}

TokenizerSpec read_byte_level(const GgufMetadata& metadata) {
  const GgufPipeline& pipeline = read_pipeline(metadata);
  TokenizerSpec spec{.vocabulary = Vocabulary(read_tokens(metadata)), .alphabet = Alphabet::byte_level};
  if (pipeline.nfc) spec.normalizer.emplace_back(normalization::Nfc{});
  if (pipeline.isolates_digits) spec.pre_tokenizer.emplace_back(pretokenization::Split{kDigitPattern});
  spec.pre_tokenizer.emplace_back(pretokenization::Split{std::string(pipeline.pattern)});

  spec.bpe.merges = read_merges(metadata, spec.vocabulary);
  spec.bpe.ignore_merges = pipeline.ignore_merges;

  read_bos_and_eos(metadata, pipeline.adds_bos, spec);
  return spec;
}

// GGUF does not say whether a space is added after a control token. Mixtral's template writes that space itself.
bool template_adds_spaces(const GgufMetadata& metadata) {
  return metadata.string("tokenizer.chat_template").value_or("").find("' [INST] '") != std::string_view::npos;
}

// All of a tokenizer with SentencePiece's alphabet, but for the order of its merges.
TokenizerSpec read_pieces(const GgufMetadata& metadata, bool usually_adds_space) {
  std::vector<Token> tokens = read_tokens(metadata);
  TokenizerSpec spec{.alphabet = Alphabet::sentence_piece};
  spec.adds_leading_space = metadata.boolean("tokenizer.ggml.add_space_prefix").value_or(usually_adds_space);
  if (!spec.adds_leading_space) {
    restore_space_marks(tokens);
  } else if (template_adds_spaces(metadata)) {
    spec.pre_tokenizer.emplace_back(pretokenization::MarkSpaces{kSpaceMark, pretokenization::Prefix::first});
  } else {
    spec.normalizer.emplace_back(normalization::Prepend{kSpaceMark});
  }
  spec.normalizer.emplace_back(normalization::Replace{" ", kSpaceMark});
  spec.vocabulary = Vocabulary(std::move(tokens));

  spec.bpe.unknown = read_id(metadata, "tokenizer.ggml.unknown_token_id", spec.vocabulary);
  if (!spec.bpe.unknown) spec.bpe.unknown = spec.vocabulary.find("<unk>");
  spec.bpe.fuse_unknown = true;
  enable_byte_fallback(spec.vocabulary);

  read_bos_and_eos(metadata, true, spec);
  return spec;
}

TokenizerSpec read_sentence_piece(const GgufMetadata& metadata) {
  TokenizerSpec spec = read_pieces(metadata, !architecture_of(metadata).starts_with("gemma"));
  auto scores = metadata.floats("tokenizer.ggml.scores");
  if (!scores || scores->size() != spec.vocabulary.size() ||
      std::ranges::any_of(*scores, [](float score) { return std::isnan(score); })) {
    metadata.reject("tokenizer.ggml.scores", "a number for each token");
  }
  spec.bpe.scores = std::move(*scores);
  return spec;
}

// Such as <|turn> and <turn|>.
bool is_gemma4_marker(std::string_view text) {
  return (text.starts_with("<|") || text.ends_with("|>")) && is_markup(text);
}

TokenizerSpec read_gemma4(const GgufMetadata& metadata) {
  TokenizerSpec spec = read_pieces(metadata, false);
  spec.bpe.merges = read_merges(metadata, spec.vocabulary);
  if (spec.bos) spec.before_text = {*spec.bos};  // early conversions wrongly say that it adds none

  // The converter marks only the tokens that tokenizer_config.json names, and leaves the others normal.
  for (TokenId id = 0; spec.vocabulary.contains(id); ++id) {
    const auto& [text, kind] = spec.vocabulary[id];
    if (kind == TokenKind::normal && is_gemma4_marker(text)) spec.vocabulary.set_kind(id, TokenKind::control);
  }
  return spec;
}

// The converter marks the tokens that begin a word, and not those that continue one. It spares such as [unused0].
void restore_continuation_marks(std::vector<Token>& tokens) {
  const std::string_view mark = kSpaceMark;
  for (auto& [text, kind] : tokens) {
    if (text.starts_with(mark) && text != mark) {
      text.erase(0, mark.size());
    } else if (kind == TokenKind::normal && !(text.starts_with('[') && text.ends_with(']'))) {
      text.insert(0, kContinuationMark);
    }
  }
}

// By its key, or else by its usual text.
TokenId read_bert_marker(const GgufMetadata& metadata, std::string_view key, std::string_view text,
                         const Vocabulary& vocabulary) {
  if (const auto id = read_id(metadata, key, vocabulary)) return *id;
  const std::optional<TokenId> id = vocabulary.find(text);
  if (!id) metadata.reject(key, "a token id");
  return *id;
}

TokenizerSpec read_word_piece(const GgufMetadata& metadata) {
  std::vector<Token> tokens = read_tokens(metadata);
  restore_continuation_marks(tokens);
  TokenizerSpec spec{
      .vocabulary = Vocabulary(std::move(tokens)), .alphabet = Alphabet::word_piece, .adds_leading_space = true};
  // GGUF does not say whether case and accents count, but only a vocabulary for which they do has capitals.
  const bool is_uncased = !spec.vocabulary.find("A");
  spec.normalizer.emplace_back(normalization::Bert{
      .cleans = true, .spaces_chinese = true, .strips_accents = is_uncased, .lowercases = is_uncased});
  add_bert_splits(spec.pre_tokenizer);

  spec.word_piece.unknown = read_bert_marker(metadata, "tokenizer.ggml.unknown_token_id", "[UNK]", spec.vocabulary);
  spec.bos = read_bert_marker(metadata, "tokenizer.ggml.cls_token_id", "[CLS]", spec.vocabulary);
  spec.before_text = {*spec.bos};
  spec.after_text = {read_bert_marker(metadata, "tokenizer.ggml.seperator_token_id", "[SEP]", spec.vocabulary)};
  return spec;
}

TokenizerSpec read_model(const GgufMetadata& metadata) {
  const std::optional<std::string_view> model = metadata.string("tokenizer.ggml.model");
  if (!model) {
    fail(ErrorKind::bad_file, "{} holds no tokenizer. Use the GGUF file of a whole model.", metadata.origin());
  }
  if (model == "gpt2") return read_byte_level(metadata);
  if (model == "llama") return read_sentence_piece(metadata);
  if (model == "bert") return read_word_piece(metadata);
  if (model == "gemma4") return read_gemma4(metadata);
  refuse_tokenizer(metadata.origin(), "the model " + in_quotes(*model));
}

std::vector<TokenId> read_end_of_turn(const GgufMetadata& metadata, const Vocabulary& vocabulary) {
  std::vector<TokenId> ids;
  for (const char* key : {"tokenizer.ggml.eot_token_id", "tokenizer.ggml.eom_token_id"}) {
    if (const auto id = read_id(metadata, key, vocabulary)) ids.push_back(*id);
  }
  for (const std::string_view text : kEndOfTurnTexts) {
    if (const auto id = vocabulary.find(text)) ids.push_back(*id);
  }
  // gpt-oss ends each message of a turn with <|end|>, and the turn with <|return|>, whatever a file calls its EOT.
  if (const auto end = vocabulary.find("<|end|>"); end && vocabulary.find("<|return|>")) std::erase(ids, *end);
  return ids;
}

// Some conversions give these as normal tokens, which a template could not write, or as user-defined ones, which a user
// could.
void make_markers_control(TokenizerSpec& spec) {
  std::vector<std::optional<TokenId>> markers{spec.bos, spec.eos, spec.vocabulary.find("<|im_start|>"),
                                              spec.vocabulary.find("<start_of_turn>")};
  markers.insert(markers.end(), spec.end_of_turn.begin(), spec.end_of_turn.end());
  for (const std::optional<TokenId>& id : markers) {
    if (!id) continue;
    const Token& token = spec.vocabulary[*id];
    if (token.kind != TokenKind::byte && token.text.starts_with('<')) spec.vocabulary.set_kind(*id, TokenKind::control);
  }
}

std::vector<AddedToken> added_tokens(const GgufMetadata& metadata, const TokenizerSpec& spec) {
  const std::string_view pre = metadata.string("tokenizer.ggml.pre").value_or("");
  const std::string_view architecture = architecture_of(metadata);
  const bool only_marks_spaces = spec.alphabet == Alphabet::sentence_piece && !spec.adds_leading_space;
  std::vector<AddedToken> added;
  for (TokenId id = 0; spec.vocabulary.contains(id); ++id) {
    const auto& [text, kind] = spec.vocabulary[id];
    if (kind != TokenKind::control && kind != TokenKind::user_defined) continue;
    added.push_back(gguf_added_token(id, text, pre, architecture));
    // A run of marks also stands for spaces, which have become marks by then.
    if (only_marks_spaces && text.starts_with(kSpaceMark)) added.push_back({.id = id, .normalized = true});
  }
  return added;
}

}  // namespace

TokenizerSpec read_gguf_tokenizer(const GgufMetadata& metadata) {
  TokenizerSpec spec = read_model(metadata);
  spec.end_of_turn = read_end_of_turn(metadata, spec.vocabulary);
  make_markers_control(spec);
  spec.added_tokens = added_tokens(metadata, spec);
  return spec;
}

std::int32_t gguf_token_type(TokenKind kind) {
  return static_cast<std::int32_t>(kTokenKinds.rend() - std::find(kTokenKinds.rbegin(), kTokenKinds.rend(), kind)) - 1;
}

}  // namespace scoria
