#include "text/tokenizer/from_json.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_set>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "formats/checked_numbers.hpp"
#include "formats/file_limits.hpp"
#include "formats/folder_layout.hpp"
#include "text/tokenizer/json_pipeline.hpp"
#include "text/tokenizer/tokenizer_json.hpp"

namespace scoria {
namespace {

// An added token as a file lists it.
struct AddedEntry {
  std::int64_t id = 0;
  JsonFields fields;

  std::string_view text() const { return required_string(fields, "content"); }
  bool flag(std::string_view key) const { return fields.boolean(key).value_or(false); }
};

// The earliest files give no type.
bool is_word_piece(const JsonFields& model) {
  const std::optional<std::string_view> type = model.string("type");
  return type ? type == "WordPiece" : model.find("max_input_chars_per_word") != nullptr;
}

JsonFields read_model(const TokenizerJson& file) {
  const std::optional<JsonFields> model = file.rest.object("model");
  if (!model) file.rest.reject("model", "an object");
  if (is_word_piece(*model)) return *model;
  const std::string& origin = file.rest.origin();
  if (const auto type = model->string("type"); type && type != "BPE") {
    refuse_tokenizer(origin, "the model " + in_quotes(*type));
  }
  if (!file.merges) refuse_tokenizer(origin, "a model without merges");
  if (file.vocab.empty()) reject_tokenizer(origin, "it has no vocabulary");
  if (model->number("dropout").value_or(0) != 0) refuse_tokenizer(origin, "BPE dropout");
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model->string(key).value_or("").empty()) refuse_tokenizer(origin, fmt::format("the BPE option {}", key));
  }
  return *model;
}

// Those of tokenizer.json, then any more that tokenizer_config.json has.
std::vector<AddedEntry> read_added_entries(const JsonFields& file, const std::optional<JsonFields>& config) {
  std::vector<AddedEntry> entries;
  std::unordered_set<std::string_view> texts;
  const auto add = [&](const AddedEntry& entry) {
    if (!entry.text().empty() && texts.insert(entry.text()).second) entries.push_back(entry);
  };
  for (const JsonFields& fields : objects_at(file, "added_tokens")) {
    const std::optional<std::int64_t> id = fields.integer("id");
    if (!id) fields.reject("id", "an integer");
    add({*id, fields});
  }

  const std::optional<JsonFields> by_id = config ? config->object("added_tokens_decoder") : std::nullopt;
  if (!by_id) return entries;
  for (const auto& [key, value] : by_id->json().items()) {
    std::int64_t id = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), id);
    if (error != std::errc() || *end != '\0' || !value.is_object()) {
      config->reject("added_tokens_decoder", "an object for each token id");
    }
    add({id, JsonFields(value, by_id->origin())});
  }
  return entries;
}

Vocabulary read_vocabulary(const TokenizerJson& file, const std::vector<AddedEntry>& added) {
  constexpr std::int64_t kMaxUnusedIds = 100'000;  // which take memory, and no room in the file
  const std::int64_t listed = std::ssize(file.vocab) + std::ssize(added);
  std::vector<Token> tokens;
  tokens.reserve(std::min(listed, kMaxTokens));
  const auto place = [&](std::int64_t id, std::string_view text, TokenKind kind) {
    if (id < 0 || id >= kMaxTokens) {
      reject_tokenizer(file.rest.origin(),
                       fmt::format("the id {} of {} is outside 0 to {}", id, in_quotes(text), kMaxTokens - 1));
    }
    check_limit(file.rest.origin(), std::max<std::int64_t>(id + 1 - listed, 0), kMaxUnusedIds,
                "or more ids without a token");
    check_limit(file.rest.origin(), text.size(), kMaxTokenBytes, "bytes in a token");
    if (id >= std::ssize(tokens)) tokens.resize(id + 1, {.kind = TokenKind::unused});
    if (tokens[id].kind == TokenKind::unused) {
      tokens[id] = {std::string(text), kind};
    } else if (tokens[id].text != text) {
      reject_tokenizer(file.rest.origin(),
                       fmt::format("{} and {} share the id {}", in_quotes(tokens[id].text), in_quotes(text), id));
    }
  };
  for (const auto& [text, id] : file.vocab) place(id, text, TokenKind::normal);
  for (const AddedEntry& entry : added) place(entry.id, entry.text(), TokenKind::user_defined);
  return Vocabulary(std::move(tokens));
}

void add_tokens(const std::vector<AddedEntry>& entries, TokenizerSpec& spec) {
  for (const AddedEntry& entry : entries) {
    // A text that the model's own vocabulary has keeps its id there.
    const TokenId id = spec.vocabulary.find(entry.text()).value_or(entry.id);
    if (entry.flag("special")) spec.vocabulary.set_kind(id, TokenKind::control);
    spec.added_tokens.push_back({
        .id = id,
        .lstrip = entry.flag("lstrip"),
        .rstrip = entry.flag("rstrip"),
        .normalized = entry.fields.boolean("normalized").value_or(!entry.flag("special")),
        .single_word = entry.flag("single_word"),
    });
  }
}

BpeSpec read_bpe(const JsonFields& model, std::span<const MergeText> merges, const Vocabulary& vocabulary) {
  BpeSpec bpe{
      .merges = resolve_merges(merges, vocabulary, model.origin()),
      .ignore_merges = model.boolean("ignore_merges").value_or(false),
      .fuse_unknown = model.boolean("fuse_unk").value_or(false),
  };
  if (const auto unknown = model.string("unk_token")) bpe.unknown = vocabulary.find(*unknown);
  return bpe;
}

WordPieceSpec read_word_piece(const JsonFields& model, const Vocabulary& vocabulary) {
  constexpr int kLongestWord = 256;  // a word may take time cubic in its length
  if (const std::string_view mark = required_string(model, "continuing_subword_prefix"); mark != kContinuationMark) {
    refuse_tokenizer(model.origin(), "the WordPiece prefix " + in_quotes(mark));
  }
  const std::optional<TokenId> unknown = vocabulary.find(required_string(model, "unk_token"));
  if (!unknown) model.reject("unk_token", "a token of the vocabulary");
  return {*unknown, static_cast<std::size_t>(required_size(model, "max_input_chars_per_word", kLongestWord))};
}

// sentence-transformers may lower a text's case before its tokenizer sees it.
bool is_lowercased_first(const ModelFiles& files) {
  if (!files.read_text(kModulesFile)) return false;
  const std::optional<JsonFields> config = files.read_json("sentence_bert_config.json");
  return config && config->boolean("do_lower_case") == true;
}

// The files that name BOS and EOS, in transformers' order of preference.
std::vector<JsonFields> naming_files(const ModelFiles& files, const std::optional<JsonFields>& config) {
  std::vector<JsonFields> found;
  if (auto map = files.read_json("special_tokens_map.json")) found.push_back(std::move(*map));
  if (config) found.insert(config->find("added_tokens_decoder") != nullptr ? found.begin() : found.end(), *config);
  return found;
}

// The name is a string, or an object with "content". Naming a token makes it an added control token.
std::optional<TokenId> read_named_token(std::span<const JsonFields> files, std::string_view key, TokenizerSpec& spec) {
  const auto file = std::ranges::find_if(files, [&](const JsonFields& fields) { return fields.find(key) != nullptr; });
  if (file == files.end()) return std::nullopt;
  const std::optional<JsonFields> object = file->find(key)->is_object() ? file->object(key) : std::nullopt;
  const std::string_view text = object ? required_string(*object, "content") : required_string(*file, key);

  const std::optional<TokenId> id = text.empty() ? std::nullopt : spec.vocabulary.find(text);
  if (!id) return std::nullopt;
  spec.vocabulary.set_kind(*id, TokenKind::control);
  if (std::ranges::count(spec.added_tokens, *id, &AddedToken::id) == 0) spec.added_tokens.push_back({.id = *id});
  return id;
}

}  // namespace

TokenizerSpec read_json_tokenizer(const ModelFiles& files) {
  const std::optional<std::string> text = files.read_text(kTokenizerFile);
  if (!text) {
    fail(ErrorKind::not_found,
         "{} has no {}. Copy it from the base model, or write it with transformers' AutoTokenizer.save_pretrained().",
         files.origin(), kTokenizerFile);
  }
  const TokenizerJson file(*text, quoted_path(files.path() / kTokenizerFile));
  const JsonFields model = read_model(file);
  const std::optional<JsonFields> config = files.read_json("tokenizer_config.json");
  const std::vector<AddedEntry> added = read_added_entries(file.rest, config);

  TokenizerSpec spec{.vocabulary = read_vocabulary(file, added)};
  add_tokens(added, spec);
  if (is_word_piece(model)) {
    spec.alphabet = Alphabet::word_piece;
    spec.word_piece = read_word_piece(model, spec.vocabulary);
    spec.adds_leading_space = true;
  } else {
    spec.alphabet = Alphabet::sentence_piece;
    if (model.boolean("byte_fallback").value_or(false)) enable_byte_fallback(spec.vocabulary);
    spec.bpe = read_bpe(model, *file.merges, spec.vocabulary);
  }
  if (is_lowercased_first(files)) spec.normalizer.emplace_back(normalization::Bert{.lowercases = true});
  read_json_pipeline(file.rest, spec);

  const std::vector<JsonFields> names = naming_files(files, config);
  spec.bos = read_named_token(names, "bos_token", spec);
  spec.eos = read_named_token(names, "eos_token", spec);
  if (!spec.bos && spec.before_text.size() == 1) spec.bos = spec.before_text.front();
  return spec;
}

}  // namespace scoria
