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
    {.name = "smaug-bpe", .pattern = kLlama3Pattern},
    {.name = "qwen2", .pattern = kQwen2Pattern, .nfc = true},
    {.name = "qwen35", .pattern = kQwen35Pattern, .nfc = true},
    {.name = "gpt-4o", .pattern = kGpt4oPattern, .ignore_merges = true},
    {.name = "tekken", .pattern = kTekkenPattern, .ignore_merges = true, .adds_bos = true},
});

}  // namespace

const GgufPipeline* find_gguf_pipeline(std::string_view name) {
  const auto* row = std::ranges::find(kPipelines, name, &GgufPipeline::name);
  return row == kPipelines.end() ? nullptr : row;
}

}  // namespace scoria
