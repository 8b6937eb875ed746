#include <algorithm>

#include "fuzz/model_uses.hpp"
#include "text/tokenizer/detokenizer.hpp"
#include "text/tokenizer/infill.hpp"
#include "text/tokenizer/load.hpp"
#include "text/tokenizer/pruning.hpp"
#include "text/tokenizer/spec.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

void use_pruned_tokenizer(const Tokenizer& tokenizer, std::string_view text) {
  const auto size = static_cast<int>(tokenizer.size());
  const KeptTokens kept = choose_kept_tokens(tokenizer, {.count = size - 2, .vocabulary = size});
  for (const TokenId id : tokenizer.restricted_to(kept).encode(text)) {
    expect(!kept.has_dropped(id), "a pruned tokenizer gives only kept tokens");
  }
}

}  // namespace

void use_tokenizer(const ModelFiles& files, std::string_view text) {
  const Tokenizer tokenizer = load_tokenizer(files);
  const TokenizerSpec& spec = tokenizer.spec();
  const std::vector<TokenId> ids = tokenizer.encode_with_bos_eos(text);
  for (const TokenId id : ids) expect(spec.vocabulary.contains(id), "every id is in the vocabulary");
  const MarkedText decoded(detokenize(tokenizer, ids, TextPosition::start), Origin::trusted);
  expect(repair_utf8(decoded) == decoded, "decoded text is valid UTF-8");

  const auto prepends = [](const normalization::Step& step) {
    return std::holds_alternative<normalization::Prepend>(step);
  };
  if (std::ranges::none_of(spec.normalizer, prepends)) {  // what is prepended is the model's own
    const std::optional<TokenId> unknown =
        spec.alphabet == Alphabet::word_piece ? spec.word_piece.unknown : spec.bpe.unknown;
    for (const TokenId id : tokenizer.encode(MarkedText(std::string(text), Origin::user))) {
      expect(!tokenizer.is_control(id) || id == unknown, "a user's text gives no control token");
    }
  }
  find_infill_tokens(files, tokenizer);
  use_pruned_tokenizer(tokenizer, text);
}

}  // namespace scoria
