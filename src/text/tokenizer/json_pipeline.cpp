#include "text/tokenizer/json_pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/display.hpp"
#include "base/json.hpp"
#include "formats/file_limits.hpp"
#include "text/tokenizer/reading.hpp"
#include "text/tokenizer/regex.hpp"
#include "text/tokenizer/word_piece.hpp"

namespace scoria {
namespace {

using pretokenization::Behavior;
using pretokenization::MarkSpaces;
using pretokenization::Prefix;
using pretokenization::Split;

// Published tokenizers have a few steps to a stage, and put one or two tokens around a text.
constexpr std::size_t kMaxSteps = 16;
constexpr std::size_t kMaxTemplateTokens = 64;

template <typename Value>
using Named = std::pair<std::string_view, Value>;

constexpr auto kBehaviors = std::to_array<Named<Behavior>>({
    {"Isolated", Behavior::isolated},
    {"Removed", Behavior::removed},
    {"MergedWithPrevious", Behavior::merged_with_previous},
    {"MergedWithNext", Behavior::merged_with_next},
    {"Contiguous", Behavior::contiguous},
});

constexpr auto kPrefixes = std::to_array<Named<Prefix>>({
    {"never", Prefix::never},
    {"first", Prefix::first},
    {"always", Prefix::always},
});

[[noreturn]] void refuse_named(const JsonFields& step, std::string_view what, std::string_view name) {
  refuse_tokenizer(step.origin(), fmt::format("the {} {}", what, in_quotes(name)));
}

template <typename Value, std::size_t Size>
Value read_choice(const JsonFields& step, std::string_view key, const std::array<Named<Value>, Size>& choices) {
  const std::string_view name = required_string(step, key);
  const auto* choice = std::ranges::find(choices, name, &Named<Value>::first);
  if (choice == choices.end()) refuse_named(step, key, name);
  return choice->second;
}

JsonFields required_object(const JsonFields& parent, std::string_view key) {
  std::optional<JsonFields> object = parent.object(key);
  if (!object) parent.reject(key, "an object");
  return std::move(*object);
}

// Only the steps are copied, however deep the sequences around them.
void flatten(const Json& step, const std::string& origin, std::string_view list_key, std::vector<JsonFields>& steps) {
  if (const auto type = step.find("type"); type == step.end() || *type != "Sequence") {
    check_limit(origin, steps.size() + 1, kMaxSteps, fmt::format("or more {}", list_key));
    steps.emplace_back(step, origin);
  } else if (const auto list = step.find(list_key); list != step.end()) {
    for (const Json& inner : *list) flatten(inner, origin, list_key, steps);
  }
}

// A stage is null, one step, or a Sequence that lists its steps under `list_key`.
std::vector<JsonFields> steps_of(const JsonFields& file, std::string_view stage, std::string_view list_key) {
  std::vector<JsonFields> steps;
  if (const auto root = file.object(stage)) flatten(root->json(), file.origin(), list_key, steps);
  return steps;
}

normalization::Replace read_replace(const JsonFields& step) {
  const std::string_view from = required_object(step, "pattern").string("String").value_or("");
  if (from.empty()) refuse_tokenizer(step.origin(), "a Replace whose pattern is not plain text");
  check_limit(step.origin(), from.size(), kMaxTokenBytes, "bytes in a Replace's pattern");
  return {std::string(from), std::string(required_string(step, "content"))};
}

normalization::Bert read_bert_normalizer(const JsonFields& step) {
  const bool lowercases = step.boolean("lowercase").value_or(true);
  return {.cleans = step.boolean("clean_text").value_or(true),
          .spaces_chinese = step.boolean("handle_chinese_chars").value_or(true),
          .strips_accents = step.boolean("strip_accents").value_or(lowercases),
          .lowercases = lowercases};
}

normalization::Step read_normalizer(const JsonFields& step) {
  const std::string_view type = required_string(step, "type");
  if (type == "NFC") return normalization::Nfc{};
  if (type == "BertNormalizer") return read_bert_normalizer(step);
  if (type == "Lowercase") return normalization::Bert{.lowercases = true};
  if (type == "Prepend") return normalization::Prepend{std::string(required_string(step, "prepend"))};
  if (type == "Replace") return read_replace(step);
  refuse_named(step, "normalizer", type);
}

Split read_split(const JsonFields& step) {
  const JsonFields pattern = required_object(step, "pattern");
  const std::optional<std::string_view> literal = pattern.string("String");
  return {literal ? literal_pattern(*literal) : std::string(required_string(pattern, "Regex")),
          read_choice(step, "behavior", kBehaviors), step.boolean("invert").value_or(false)};
}

// Metaspace is both a pre-tokenizer and a decoder. Older files have only `add_prefix_space`.
Prefix read_metaspace(const JsonFields& step) {
  const std::string_view mark = required_string(step, "replacement");
  if (mark != kSpaceMark) refuse_named(step, "Metaspace replacement", mark);
  if (step.find("prepend_scheme") != nullptr) return read_choice(step, "prepend_scheme", kPrefixes);
  return step.boolean("add_prefix_space").value_or(true) ? Prefix::always : Prefix::never;
}

void read_pre_tokenizer(const JsonFields& step, TokenizerSpec& spec) {
  const std::string_view type = required_string(step, "type");
  if (spec.alphabet == Alphabet::byte_level) refuse_tokenizer(step.origin(), in_quotes(type) + " after ByteLevel");
  std::vector<pretokenization::Step>& steps = spec.pre_tokenizer;
  if (type == "Split") {
    steps.emplace_back(read_split(step));
  } else if (type == "Digits") {
    const bool individual = step.boolean("individual_digits").value_or(false);
    steps.emplace_back(Split{kDigitPattern, individual ? Behavior::isolated : Behavior::contiguous});
  } else if (type == "Metaspace") {
    steps.emplace_back(MarkSpaces{kSpaceMark, read_metaspace(step)});
    if (step.boolean("split").value_or(true)) steps.emplace_back(Split{kSpaceMark, Behavior::merged_with_next});
  } else if (type == "BertPreTokenizer") {
    add_bert_splits(steps);
  } else if (type == "ByteLevel" && spec.alphabet != Alphabet::word_piece) {
    if (step.boolean("add_prefix_space").value_or(true)) steps.emplace_back(MarkSpaces{" ", Prefix::always});
    if (step.boolean("use_regex").value_or(true)) steps.emplace_back(Split{kGpt2Pattern});
    spec.alphabet = Alphabet::byte_level;
  } else {
    refuse_named(step, "pre-tokenizer", type);
  }
}

void read_template(const JsonFields& step, TokenizerSpec& spec) {
  std::vector<TokenId> before;
  std::vector<TokenId>* side = &before;
  const std::vector<JsonFields> items = objects_at(step, "single");
  const auto check_size = [&](std::size_t tokens) {
    check_limit(step.origin(), tokens, kMaxTemplateTokens, "or more tokens in a TemplateProcessing");
  };
  check_size(items.size());
  for (const JsonFields& item : items) {
    const std::optional<JsonFields> special = item.object("SpecialToken");
    if (!special) {
      if (side != &before) refuse_tokenizer(step.origin(), "a TemplateProcessing that repeats the text");
      side = &spec.after_text;
      continue;
    }
    const JsonFields token = required_object(required_object(step, "special_tokens"), required_string(*special, "id"));
    for (const std::int64_t id : token.integers("ids")) {
      if (!spec.vocabulary.contains(id)) token.reject("ids", fmt::format("ids below {}", spec.vocabulary.size()));
      side->push_back(static_cast<TokenId>(id));
      check_size(before.size() + spec.after_text.size());
    }
  }
  spec.before_text.insert(spec.before_text.begin(), before.begin(), before.end());
}

// The token is given as its text and its id.
TokenId read_bert_marker(const JsonFields& step, std::string_view key, const Vocabulary& vocabulary) {
  const Json* pair = step.find(key);
  const bool has_id = pair != nullptr && pair->is_array() && pair->size() == 2 && pair->back().is_number_integer();
  if (!has_id || !vocabulary.contains(pair->back().get<std::int64_t>())) step.reject(key, "a token and its id");
  return pair->back().get<TokenId>();
}

void read_post_processor(const JsonFields& step, TokenizerSpec& spec) {
  const std::string_view type = required_string(step, "type");
  if (type == "TemplateProcessing") {
    read_template(step, spec);
  } else if (type == "BertProcessing") {
    spec.before_text.insert(spec.before_text.begin(), read_bert_marker(step, "cls", spec.vocabulary));
    spec.after_text.push_back(read_bert_marker(step, "sep", spec.vocabulary));
  } else if (type != "ByteLevel") {  // which changes only offsets
    refuse_named(step, "post-processor", type);
  }
}

// The alphabet settles how tokens are decoded. This returns whether the step asks for just that.
bool read_decoder(const JsonFields& step, TokenizerSpec& spec) {
  const std::string_view type = required_string(step, "type");
  if (spec.alphabet == Alphabet::byte_level) return type == "ByteLevel";
  if (spec.alphabet == Alphabet::word_piece) return type == "WordPiece" && step.string("prefix") == kContinuationMark;
  if (type == "Metaspace") {
    spec.adds_leading_space = read_metaspace(step) != Prefix::never;
    return true;
  }
  if (type == "Strip") {
    spec.adds_leading_space = true;
    return step.string("content") == " " && step.integer("start") == 1 && step.integer("stop") == 0;
  }
  if (type == "Replace") {
    const normalization::Replace replace = read_replace(step);
    return replace.from == kSpaceMark && replace.to == " ";
  }
  return type == "ByteFallback" || type == "Fuse";
}

}  // namespace

void read_json_pipeline(const JsonFields& file, TokenizerSpec& spec) {
  for (const JsonFields& step : steps_of(file, "normalizer", "normalizers")) {
    spec.normalizer.push_back(read_normalizer(step));
  }
  for (const JsonFields& step : steps_of(file, "pre_tokenizer", "pretokenizers")) read_pre_tokenizer(step, spec);
  for (const JsonFields& step : steps_of(file, "post_processor", "processors")) read_post_processor(step, spec);
  for (const JsonFields& step : steps_of(file, "decoder", "decoders")) {
    if (!read_decoder(step, spec)) refuse_named(step, "decoder", step.json().dump());
  }
}

std::vector<JsonFields> objects_at(const JsonFields& parent, std::string_view key) {
  const Json* list = parent.find(key);
  if (list == nullptr) return {};
  if (!list->is_array() || !std::ranges::all_of(*list, &Json::is_object)) parent.reject(key, "a list of objects");
  std::vector<JsonFields> objects;
  for (const Json& item : *list) objects.emplace_back(item, parent.origin());
  return objects;
}

std::string_view required_string(const JsonFields& parent, std::string_view key) {
  const std::optional<std::string_view> text = parent.string(key);
  if (!text) parent.reject(key, "a string");
  return *text;
}

}  // namespace scoria
