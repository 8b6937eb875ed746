#include "quantize/gguf_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "base/log.hpp"
#include "formats/folder_layout.hpp"
#include "formats/generation_settings.hpp"
#include "text/chat/template_source.hpp"
#include "text/tokenizer/from_gguf.hpp"
#include "text/tokenizer/from_json.hpp"
#include "text/tokenizer/gguf_pipelines.hpp"
#include "text/tokenizer/word_piece.hpp"

namespace scoria::quantize {
namespace {

class VocabularyWriter {
 public:
  VocabularyWriter(TokenizerSpec spec, const ModelConfig& config, GgufWriter& writer)
      : spec_(std::move(spec)), config_(config), writer_(writer) {}

  void write(const ModelFiles& files, const GenerationSettings& generation) {
    write_tokens();
    if (spec_.alphabet == Alphabet::byte_level) {
      write_byte_level(files);
    } else if (spec_.alphabet == Alphabet::word_piece) {
      write_word_piece();
    } else {
      write_sentence_piece();
    }
    write_markers(read_special_token_texts(files), generation.eos_ids);
  }

 private:
  bool has_row(TokenId id) const { return id < config_.vocab_size; }

  void write_id(std::string_view name, std::optional<TokenId> id) {
    if (id && has_row(*id)) writer_.set_unsigned(fmt::format("tokenizer.ggml.{}_token_id", name), *id);
  }

  std::string spelling(const Token& token) const {
    if (spec_.alphabet == Alphabet::sentence_piece && token.kind == TokenKind::user_defined) {
      return bytes_of(token, spec_.alphabet);  // llama.cpp looks for it before it marks spaces
    }
    if (spec_.alphabet != Alphabet::word_piece || token.kind != TokenKind::normal) return token.text;
    const std::string_view mark = kContinuationMark;
    return token.text.starts_with(mark) && token.text != mark ? token.text.substr(mark.size())
                                                              : kSpaceMark + token.text;
  }

  // llama.cpp wants one for each row of the embedding, and aborts if two are spelled alike.
  void write_tokens() {
    std::vector<std::string> texts;
    std::vector<std::int32_t> types;
    std::unordered_set<std::string> taken;
    for (TokenId id = 0; has_row(id); ++id) {
      Token token = spec_.vocabulary.contains(id) ? spec_.vocabulary[id] : Token{.kind = TokenKind::unused};
      token.text = spelling(token);
      if (token.kind == TokenKind::unused || !taken.insert(token.text).second)
        token = {fmt::format("[PAD{}]", id), TokenKind::unused};
      texts.push_back(std::move(token.text));
      types.push_back(gguf_token_type(token.kind));
    }
    writer_.set_strings("tokenizer.ggml.tokens", texts);
    writer_.set_ints("tokenizer.ggml.token_type", types);
  }

  void write_merges() {
    std::vector<std::string> lines;
    lines.reserve(spec_.bpe.merges.size());
    for (const Merge& merge : spec_.bpe.merges) {
      lines.push_back(spec_.vocabulary[merge.left].text + ' ' + spec_.vocabulary[merge.right].text);
    }
    writer_.set_strings("tokenizer.ggml.merges", lines);
  }

  void write_byte_level(const ModelFiles& files) {
    const GgufPipeline* pipeline = nearest_gguf_pipeline(spec_, config_.family);
    if (pipeline == nullptr) {
      log_warning("GGUF has no name for how {} splits text. scoria will split it rightly, but llama.cpp may not.",
                  files.origin());
    }
    writer_.set_string("tokenizer.ggml.model", "gpt2");
    writer_.set_string("tokenizer.ggml.pre", pipeline != nullptr ? pipeline->name : "default");
    write_merges();
  }

  // A token scores higher the earlier a merge makes it.
  void write_sentence_piece() {
    const std::vector<Merge>& merges = spec_.bpe.merges;
    std::vector<float> scores(config_.vocab_size, -static_cast<float>(merges.size()));
    for (std::size_t rank = merges.size(); rank-- > 0;) {
      if (has_row(merges[rank].result)) scores[merges[rank].result] = -static_cast<float>(rank);
    }
    const bool is_gemma4 = config_.family == "gemma4" && !spec_.adds_leading_space;
    writer_.set_string("tokenizer.ggml.model", is_gemma4 ? "gemma4" : "llama");
    writer_.set_floats("tokenizer.ggml.scores", scores);
    writer_.set_bool("tokenizer.ggml.add_space_prefix", spec_.adds_leading_space);
    write_id("unknown", spec_.bpe.unknown);
    if (is_gemma4) write_merges();
  }

  void write_word_piece() {
    writer_.set_string("tokenizer.ggml.model", "bert");
    write_id("unknown", spec_.word_piece.unknown);
    if (spec_.after_text.size() != 1) return;
    write_id("seperator", spec_.after_text.front());  // so the format spells it
    writer_.set_bool("tokenizer.ggml.add_sep_token", true);
  }

  void write_markers(const SpecialTokenTexts& texts, std::vector<TokenId> ends) {
    using Names = std::pair<const char*, const char*>;
    for (const auto& [variable, name] :
         {Names{"unk_token", "unknown"}, {"pad_token", "padding"}, {"mask_token", "mask"}}) {
      if (const auto text = texts.find(variable); text != texts.end())
        write_id(name, spec_.vocabulary.find(text->second));
    }
    const std::optional<TokenId> first =
        spec_.before_text.size() == 1 ? std::optional(spec_.before_text.front()) : std::nullopt;
    write_id("bos", first ? first : spec_.bos);
    writer_.set_bool("tokenizer.ggml.add_bos_token", first.has_value());
    writer_.set_bool("tokenizer.ggml.add_eos_token", spec_.eos && spec_.after_text == std::vector{*spec_.eos});

    if (spec_.eos) {
      std::erase(ends, *spec_.eos);
      ends.insert(ends.begin(), *spec_.eos);
    }
    constexpr std::array kEnds{"eos", "eot", "eom"};
    for (std::size_t i = 0; i < std::min(ends.size(), kEnds.size()); ++i) write_id(kEnds[i], ends[i]);
  }

  TokenizerSpec spec_;
  const ModelConfig& config_;
  GgufWriter& writer_;
};

void write_templates(const TemplateSources& templates, GgufWriter& writer) {
  if (templates.standard) writer.set_string("tokenizer.chat_template", *templates.standard);
  if (!templates.tool_use) return;
  writer.set_string("tokenizer.chat_template.tool_use", *templates.tool_use);
  writer.set_strings("tokenizer.chat_templates", std::array<std::string, 1>{"tool_use"});
}

// transformers is greedy wherever a publisher says nothing, which other programs should not take for a wish.
void write_sampling(const GenerationSettings& generation, GgufWriter& writer) {
  const SamplingDefaults& sampling = generation.sampling;
  if (!generation.suppressed_ids.empty()) writer.set_ints("tokenizer.ggml.suppress_tokens", generation.suppressed_ids);
  if (sampling.repeat_penalty) writer.set_float("general.sampling.penalty_repeat", *sampling.repeat_penalty);
  if (sampling.temperature.value_or(0) == 0) return;
  writer.set_float("general.sampling.temp", sampling.temperature.value_or(1));
  writer.set_int("general.sampling.top_k", sampling.top_k.value_or(0));
  writer.set_float("general.sampling.top_p", sampling.top_p.value_or(1));
  writer.set_float("general.sampling.min_p", sampling.min_p.value_or(0));
}

// The templates' own keys lose nothing, and stay open to editing.
void carry_files(const ModelFiles& files, GgufWriter& writer) {
  for (const FileContent& file : files.contents()) {
    const bool is_needed =
        file.name.ends_with(".json") && file.name != kShardIndexFile && !file.name.starts_with("chat_");
    if (is_needed) writer.set_string(carried_file_key(file.name), files.read_text(file.name).value_or(""));
  }
}

}  // namespace

void write_gguf_text(const ModelFiles& files, const ModelConfig& config, GgufWriter& writer) {
  const GenerationSettings generation = read_generation_settings(files);
  VocabularyWriter(read_json_tokenizer(files), config, writer).write(files, generation);
  write_templates(read_template_sources(files), writer);
  write_sampling(generation, writer);
  carry_files(files, writer);
}

}  // namespace scoria::quantize
