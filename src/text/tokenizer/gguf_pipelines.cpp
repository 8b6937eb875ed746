#include "text/tokenizer/gguf_pipelines.hpp"

#include <algorithm>
#include <array>

#include "text/tokenizer/reading.hpp"

namespace scoria {
namespace {

constexpr std::string_view kLlama3Pattern = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
                                            R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::string_view kQwen2Pattern = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                                           R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::string_view kQwen35Pattern = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N})"
                                            R"(| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::string_view kGpt4oPattern =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::string_view kTekkenPattern =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"(|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

// The first row that fits is taken.
constexpr auto kPipelines = std::to_array<GgufPipeline>({
    {.name = "gpt-2", .pattern = kGpt2Pattern},
    {.name = "mpt", .pattern = kGpt2Pattern, .nfc = true},
    {.name = "olmo", .pattern = kGpt2Pattern, .nfc = true},
    {.name = "smollm", .pattern = kGpt2Pattern, .isolates_digits = true},
    {.name = "refact", .pattern = kGpt2Pattern, .isolates_digits = true},
    {.name = "llama-bpe", .pattern = kLlama3Pattern, .ignore_merges = true, .adds_bos = true},
    {.name = "llama3", .pattern = kLlama3Pattern, .ignore_merges = true, .adds_bos = true},
    {.name = "llama-v3", .pattern = kLlama3Pattern, .ignore_merges = true, .adds_bos = true},
    {.name = "dbrx", .pattern = kLlama3Pattern},
    {.name = "smaug-bpe", .pattern = kLlama3Pattern, .ignore_merges = true},
    {.name = "qwen2", .pattern = kQwen2Pattern, .nfc = true},
    {.name = "deepseek-r1-qwen", .pattern = kQwen2Pattern, .nfc = true},
    {.name = "qwen35", .pattern = kQwen35Pattern, .nfc = true},
    {.name = "gpt-4o", .architecture = "phi3", .pattern = kGpt4oPattern},
    {.name = "gpt-4o", .pattern = kGpt4oPattern, .ignore_merges = true},
    {.name = "tekken", .pattern = kTekkenPattern, .ignore_merges = true, .adds_bos = true},
});

}  // namespace

const GgufPipeline* find_gguf_pipeline(std::string_view name, std::string_view architecture) {
  const auto* found = std::ranges::find_if(kPipelines, [&](const GgufPipeline& row) {
    return row.name == name && (row.architecture.empty() || row.architecture == architecture);
  });
  return found == kPipelines.end() ? nullptr : found;
}

const GgufPipeline* nearest_gguf_pipeline(const TokenizerSpec& spec, std::string_view architecture) {
  std::vector<std::string_view> patterns;
  for (const pretokenization::Step& step : spec.pre_tokenizer) {
    const auto* split = std::get_if<pretokenization::Split>(&step);
    // To remove what lies between matches is to isolate them, for patterns that leave nothing between.
    const auto usual =
        split != nullptr && split->invert ? pretokenization::Behavior::removed : pretokenization::Behavior::isolated;
    if (split == nullptr || split->behavior != usual) return nullptr;
    patterns.emplace_back(split->pattern);
  }
  const bool isolates_digits = patterns.size() == 2 && patterns.front() == kDigitPattern;
  if (patterns.size() != 1 && !isolates_digits) return nullptr;
  const auto likeness = [&](const GgufPipeline& row) {
    const bool is_for_it = row.architecture.empty() || row.architecture == architecture;
    if (!is_for_it || row.pattern != patterns.back() || row.isolates_digits != isolates_digits) return 0;
    return 1 + (row.nfc != spec.normalizer.empty() ? 1 : 0) + (row.ignore_merges == spec.bpe.ignore_merges ? 1 : 0);
  };
  const auto* nearest = std::ranges::max_element(kPipelines, {}, likeness);
  return likeness(*nearest) > 0 ? nearest : nullptr;
}

// Only the Phi models set any flag: Phi-4 strips on both sides, and Phi-3 and Phi-4-mini after their chat tokens.
AddedToken gguf_added_token(TokenId id, std::string_view text, std::string_view pre, std::string_view architecture) {
  constexpr auto kNotForChat = std::to_array<std::string_view>({"<unk>", "<s>", "<|endoftext|>", "<|endofprompt|>"});
  if (architecture != "phi3") return {.id = id};
  if (pre == "dbrx") return {.id = id, .lstrip = true, .rstrip = true};
  return {.id = id, .rstrip = std::ranges::count(kNotForChat, text) == 0};
}

}  // namespace scoria
