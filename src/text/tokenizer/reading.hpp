// What the readers of GGUF and of tokenizer.json share. `origin` is the file's quoted path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/spec.hpp"

namespace scoria {

inline constexpr std::int64_t kMaxTokens = 2'000'000;
inline constexpr std::size_t kMaxMerges = 4'000'000;  // so that a float holds each rank exactly
inline constexpr std::size_t kMaxTokenBytes = 8192;   // a search may compare this many at each byte of a text

// The split that tokenizer.json's ByteLevel has built in.
inline constexpr const char* kGpt2Pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
inline constexpr const char* kDigitPattern = R"(\p{N})";

struct MergeText {
  std::string_view left;
  std::string_view right;
};

// From the spelling "left right".
MergeText split_merge(std::string_view merge, std::string_view origin);

std::vector<Merge> resolve_merges(std::span<const MergeText> merges, const Vocabulary& vocabulary,
                                  std::string_view origin);

// Makes the tokens "<0x00>" to "<0xFF>" stand for their bytes.
void enable_byte_fallback(Vocabulary& vocabulary);

// `fault` completes "The tokenizer in FILE is damaged: ".
[[noreturn]] void reject_tokenizer(std::string_view origin, std::string_view fault);

// `feature` completes "The tokenizer in FILE uses ".
[[noreturn]] void refuse_tokenizer(std::string_view origin, std::string_view feature);

}  // namespace scoria
