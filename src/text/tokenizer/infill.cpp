#include "text/tokenizer/infill.hpp"

#include <initializer_list>
#include <string>
#include <utility>

#include "formats/model_files.hpp"

namespace scoria {
namespace {

using Names = std::initializer_list<std::string_view>;

class TokenFinder {
 public:
  TokenFinder(const GgufMetadata* gguf, const Tokenizer& tokenizer) : gguf_(gguf), tokenizer_(tokenizer) {}

  std::optional<TokenId> find(Names keys, Names names) const {
    for (const std::string_view key : keys) {
      const auto id =
          gguf_ != nullptr ? gguf_->integer("tokenizer.ggml." + std::string(key) + "_token_id") : std::nullopt;
      if (id && *id >= 0 && std::cmp_less(*id, tokenizer_.size())) return static_cast<TokenId>(*id);
    }
    for (const std::string_view name : names) {
      const std::vector<TokenId> ids = tokenizer_.encode(name);  // SentencePiece may put a space first
      if (!ids.empty() &&
          tokenizer_.token_bytes(ids.back()).find(name.substr(name.find_first_of("<["))) != std::string::npos) {
        return ids.back();
      }
    }
    return std::nullopt;
  }

 private:
  const GgufMetadata* gguf_;
  const Tokenizer& tokenizer_;
};

}  // namespace

// The names are those of Qwen and CodeGemma, StarCoder and Granite, SantaCoder, DeepSeek, Code Llama, GLM and
// Codestral.
std::optional<InfillTokens> find_infill_tokens(const ModelFiles& files, const Tokenizer& tokenizer) {
  const TokenFinder finder(files.gguf(), tokenizer);
  const auto prefix = finder.find({"fim_pre", "prefix"}, {"<|fim_prefix|>", "<fim_prefix>", "<fim-prefix>",
                                                          "<｜fim▁begin｜>", "▁<PRE>", "<|code_prefix|>", "[PREFIX]"});
  const auto suffix = finder.find({"fim_suf", "suffix"}, {"<|fim_suffix|>", "<fim_suffix>", "<fim-suffix>",
                                                          "<｜fim▁hole｜>", "▁<SUF>", "<|code_suffix|>", "[SUFFIX]"});
  if (!prefix || !suffix) return std::nullopt;
  InfillTokens tokens{.prefix = *prefix,
                      .suffix = *suffix,
                      .middle = finder.find({"fim_mid", "middle"}, {"<|fim_middle|>", "<fim_middle>", "<fim-middle>",
                                                                    "<｜fim▁end｜>", "▁<MID>", "<|code_middle|>"}),
                      .repository = finder.find({"fim_rep"}, {"<|repo_name|>", "<repo_name>", "<reponame>"}),
                      .file = finder.find({"fim_sep"}, {"<|file_sep|>", "<file_sep>"})};
  const auto padding = finder.find({"fim_pad"}, {"<|fim_pad|>", "<fim_pad>", "<fim-pad>"});
  const auto end = finder.find({}, {"<|file_separator|>", "▁<EOT>"});
  for (const std::optional<TokenId>& id :
       {prefix, suffix, tokens.middle, tokens.repository, tokens.file, padding, end}) {
    if (id) tokens.ends.push_back(*id);
  }
  return tokens;
}

}  // namespace scoria
