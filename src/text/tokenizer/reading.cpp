#include "text/tokenizer/reading.hpp"

#include <algorithm>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "formats/file_limits.hpp"

namespace scoria {

MergeText split_merge(std::string_view merge, std::string_view origin) {
  const std::size_t space = merge.find(' ', 1);
  if (space == std::string_view::npos) {
    reject_tokenizer(origin, fmt::format("the merge {} is not two tokens", in_quotes(merge)));
  }
  return {merge.substr(0, space), merge.substr(space + 1)};
}

// Its cache misses are much of a large tokenizer's loading time, so threads share the work.
std::vector<Merge> resolve_merges(std::span<const MergeText> merges, const Vocabulary& vocabulary,
                                  std::string_view origin) {
  check_limit(origin, merges.size(), kMaxMerges, "merges");
  const auto id_of = [&](std::string_view text) {
    const std::optional<TokenId> id = vocabulary.find(text);
    if (!id) reject_tokenizer(origin, fmt::format("a merge needs the token {}, which is missing", in_quotes(text)));
    return *id;
  };
  constexpr std::size_t kMergesPerTask = 32'768;
  const int tasks = static_cast<int>(merges.size() / kMergesPerTask) + 1;
  std::vector<Merge> resolved(merges.size());
  ThreadPool(std::min(tasks, available_threads())).for_each(tasks, [&](std::size_t task) {
    std::string joined;
    std::optional<TokenId> result;
    for (std::size_t i = task * kMergesPerTask; i < std::min((task + 1) * kMergesPerTask, merges.size()); ++i) {
      const auto [left, right] = merges[i];
      joined.assign(left).append(right);
      // Vocabularies converted from tiktoken list all the ways to make a token in a row.
      if (!result || vocabulary[*result].text != joined) result = id_of(joined);
      resolved[i] = {id_of(left), id_of(right), *result};
    }
  });
  return resolved;
}

void enable_byte_fallback(Vocabulary& vocabulary) {
  for (int byte = 0; byte <= UINT8_MAX; ++byte) {
    if (const auto id = vocabulary.find(byte_token_text(static_cast<std::uint8_t>(byte)), TokenKind::normal)) {
      vocabulary.set_kind(*id, TokenKind::byte);
    }
  }
}

void reject_tokenizer(std::string_view origin, std::string_view fault) {
  fail(ErrorKind::bad_file, "The tokenizer in {} is damaged: {}. Download or convert the model again.", origin, fault);
}

void refuse_tokenizer(std::string_view origin, std::string_view feature) {
  fail(ErrorKind::unsupported, "The tokenizer in {} uses {}, which scoria does not implement. Use another model.",
       origin, feature);
}

}  // namespace scoria
