#include "api/pruning.hpp"

#include "base/error.hpp"
#include "formats/generation_settings.hpp"
#include "text/tokenizer/infill.hpp"
#include "text/tokenizer/pruning.hpp"
#include "trust/blake3.hpp"
#include "trust/hex.hpp"

namespace scoria {
namespace {

// A model's files may give these parts to tokens that its tokenizer takes for plain text.
std::vector<TokenId> tokens_with_a_part(const ModelFiles& files, const Tokenizer& tokenizer) {
  std::vector<TokenId> ids = read_generation_settings(files).eos_ids;
  if (const std::optional<InfillTokens> infill = find_infill_tokens(files, tokenizer)) {
    ids.insert(ids.end(), {infill->prefix, infill->suffix});
    ids.insert(ids.end(), infill->ends.begin(), infill->ends.end());
    for (const std::optional<TokenId> id : {infill->middle, infill->repository, infill->file}) {
      if (id) ids.push_back(*id);
    }
  }
  return ids;
}

}  // namespace

KeptTokens tokens_to_keep(const ModelFiles& files, const Tokenizer& tokenizer, int vocabulary,
                          const EngineOptions& options) {
  if (!options.prune) {
    if (options.prune_sample) fail(ErrorKind::invalid_argument, "--prune-sample goes with --prune. Add that.");
    return {};
  }
  return choose_kept_tokens(tokenizer, {.count = *options.prune,
                                        .vocabulary = vocabulary,
                                        .sample = options.prune_sample ? *options.prune_sample : std::string_view(),
                                        .special = tokens_with_a_part(files, tokenizer)});
}

std::string hash_of(const KeptTokens& kept) {
  return trust::to_hex(trust::Blake3()(std::as_bytes(kept.ids())));
}

}  // namespace scoria
