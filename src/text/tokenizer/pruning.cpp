#include "text/tokenizer/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <tuple>

#include "base/error.hpp"
#include "text/tokenizer/spec.hpp"
#include "text/tokenizer/splitter.hpp"

namespace scoria {
namespace {

constexpr float kUnranked = std::numeric_limits<float>::max();

// The lowest is kept first.
struct Claim {
  bool is_optional = true;
  int uses = 0;  // in the sample
  float rank = kUnranked;

  auto key() const { return std::tuple(is_optional, -uses, rank); }
};

class Claims {
 public:
  Claims(const Tokenizer& tokenizer, const Pruning& pruning) : claims_(static_cast<std::size_t>(pruning.vocabulary)) {
    note_required(tokenizer.spec());
    for (const TokenId id : pruning.special) require(id);
    for (const TokenId id : tokenizer.encode(pruning.sample)) ++of(id).uses;
    note_ranks(tokenizer.spec());
  }

  int required() const { return static_cast<int>(std::ranges::count(claims_, false, &Claim::is_optional)); }

  std::vector<TokenId> strongest(int count) {
    std::vector<TokenId> ids(claims_.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::ranges::nth_element(ids, ids.begin() + count, {}, [&](TokenId id) { return std::pair(of(id).key(), id); });
    ids.resize(static_cast<std::size_t>(count));
    std::ranges::sort(ids);
    return ids;
  }

 private:
  Claim& of(TokenId id) {
    return id >= 0 && id < std::ssize(claims_) ? claims_[static_cast<std::size_t>(id)] : rowless_;
  }

  void require(std::optional<TokenId> id) {
    if (id) of(*id).is_optional = false;
  }

  void note_required(const TokenizerSpec& spec) {
    for (TokenId id = 0; spec.vocabulary.contains(id); ++id) {
      if (spec.vocabulary[id].kind != TokenKind::unused && !can_split(spec, id)) require(id);
    }
    for (const AddedToken& added : spec.added_tokens) require(added.id);
    for (const std::optional<TokenId> id : {spec.bos, spec.eos, spec.bpe.unknown}) require(id);
    if (spec.alphabet == Alphabet::word_piece) require(spec.word_piece.unknown);
    for (const auto* ids : {&spec.end_of_turn, &spec.before_text, &spec.after_text}) {
      for (const TokenId id : *ids) require(id);
    }
  }

  void note_ranks(const TokenizerSpec& spec) {
    for (auto rank = std::ssize(spec.bpe.merges) - 1; rank >= 0; --rank) {
      of(spec.bpe.merges[static_cast<std::size_t>(rank)].result).rank = static_cast<float>(rank);
    }
    for (TokenId id = 0; const float score : spec.bpe.scores) of(id++).rank = std::isfinite(score) ? -score : kUnranked;
    for (TokenId id = 0; id < std::ssize(claims_); ++id) {
      const bool is_padding = !spec.vocabulary.contains(id) || spec.vocabulary[id].kind == TokenKind::unused;
      if (is_padding) of(id).rank = std::numeric_limits<float>::infinity();
    }
  }

  std::vector<Claim> claims_;  // by id
  Claim rowless_;              // stands in for every id that the model lacks
};

}  // namespace

KeptTokens choose_kept_tokens(const Tokenizer& tokenizer, const Pruning& pruning) {
  Claims claims(tokenizer, pruning);
  const int fewest = std::max(claims.required(), 1);
  if (pruning.count < fewest || pruning.count > pruning.vocabulary) {
    fail(ErrorKind::invalid_argument,
         "--prune must be from {}, this model's special tokens, bytes and single characters, to all of its {} tokens, "
         "not {}.",
         fewest, pruning.vocabulary, pruning.count);
  }
  return {claims.strongest(pruning.count), pruning.vocabulary};
}

}  // namespace scoria
