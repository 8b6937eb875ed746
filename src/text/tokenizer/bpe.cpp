#include "text/tokenizer/bpe.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "text/tokenizer/alphabet.hpp"
#include "text/tokenizer/join_queue.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

constexpr TokenId kNoToken = -1;

// Up to this many tokens, searching them all for each join is quicker than keeping a queue.
constexpr std::size_t kFew = 64;

auto is_rank_of(const std::vector<Merge>& merges, TokenId left, TokenId right) {
  return [&merges, left, right](std::int32_t rank) { return merges[rank].left == left && merges[rank].right == right; };
}

}  // namespace

Bpe::Bpe(const Vocabulary& vocabulary, const BpeSpec& spec)
    : vocabulary_(vocabulary), spec_(spec), merge_ranks_(spec_.merges.size()) {
  for (std::int32_t rank = 0; rank < std::ssize(spec_.merges); ++rank) {
    const auto [left, right, result] = spec_.merges[rank];
    if (vocabulary_[result].kind == TokenKind::control) continue;
    merge_ranks_.put(hash_of_pair(left, right), rank, is_rank_of(spec_.merges, left, right));
  }
  for (std::size_t byte = 0; byte < byte_tokens_.size(); ++byte) {
    byte_tokens_[byte] = vocabulary_.find(byte_token_text(static_cast<std::uint8_t>(byte)), TokenKind::byte);
  }
}

void Bpe::encode(std::string_view word, std::vector<TokenId>& ids) const {
  if (const auto whole = spec_.ignore_merges ? vocabulary_.find(word, TokenKind::normal) : std::nullopt) {
    ids.push_back(*whole);
    return;
  }
  const std::size_t before = ids.size();
  append_characters(word, ids);
  const std::span<TokenId> tokens = std::span(ids).subspan(before);
  ids.resize(before + (tokens.size() <= kFew ? join_few(tokens) : join_between_seams(tokens)).size());
}

void Bpe::append_characters(std::string_view word, std::vector<TokenId>& ids) const {
  std::optional<TokenId> unknown;  // owed for the characters before this one
  const auto pay_unknown = [&] {
    if (const auto id = std::exchange(unknown, std::nullopt)) ids.push_back(*id);
  };

  while (!word.empty()) {
    const std::string_view character = word.substr(0, first_character(word).size);
    word.remove_prefix(character.size());
    if (const auto id = vocabulary_.find(character, TokenKind::normal)) {
      pay_unknown();
      ids.push_back(*id);
    } else if (has_byte_tokens(character)) {
      for (const char byte : character) ids.push_back(*byte_tokens_[static_cast<std::uint8_t>(byte)]);
    } else {
      if (!spec_.fuse_unknown) pay_unknown();
      unknown = spec_.unknown;
    }
  }
  pay_unknown();
}

bool Bpe::has_byte_tokens(std::string_view character) const {
  return std::ranges::all_of(character,
                             [&](char byte) { return byte_tokens_[static_cast<std::uint8_t>(byte)].has_value(); });
}

const Seams& Bpe::seams() const {
  std::call_once(seams_made_, [&] { seams_.emplace(vocabulary_); });
  return *seams_;
}

std::span<TokenId> Bpe::join_between_seams(std::span<TokenId> tokens) const {
  const Seams& known = seams();
  const auto is_seam = [&](TokenId left, TokenId right) {
    return known.between(vocabulary_[left].text, vocabulary_[right].text);
  };
  std::size_t done = 0;
  for (std::span<TokenId> rest = tokens; !rest.empty();) {
    const auto last = std::min(std::ranges::adjacent_find(rest, is_seam), rest.end() - 1);
    const std::span<TokenId> part(rest.begin(), last + 1);
    rest = rest.subspan(part.size());
    for (const TokenId id : part.size() <= kFew ? join_few(part) : join_many(part)) tokens[done++] = id;
  }
  return tokens.first(done);
}

std::span<TokenId> Bpe::join_few(std::span<TokenId> tokens) const {
  std::array<Join, kFew> storage;  // of each token with the next
  const auto look_up = [&](std::size_t at) {
    const std::optional<Join> join = at + 1 < tokens.size() ? join_of(tokens[at], tokens[at + 1]) : std::nullopt;
    storage[at] = join.value_or(Join{.cost = std::numeric_limits<float>::infinity(), .result = kNoToken});
  };
  for (std::size_t at = 0; at < tokens.size(); ++at) look_up(at);

  while (tokens.size() > 1) {
    const std::span<Join> joins = std::span(storage).first(tokens.size());
    const auto at = static_cast<std::size_t>(std::ranges::min_element(joins, {}, &Join::cost) - joins.begin());
    if (joins[at].result == kNoToken) break;
    tokens[at] = joins[at].result;
    std::shift_left(tokens.begin() + at + 1, tokens.end(), 1);
    std::shift_left(joins.begin() + at + 1, joins.end(), 1);
    tokens = tokens.first(tokens.size() - 1);
    if (at > 0) look_up(at - 1);
    look_up(at);
  }
  return tokens;
}

// The tokens stay in place, linked to their living neighbours. An entry of the queue whose tokens have changed since it
// was made is dropped when its turn comes.
std::span<TokenId> Bpe::join_many(std::span<TokenId> tokens) const {
  const auto none = static_cast<std::uint32_t>(tokens.size());
  struct Links {
    std::uint32_t previous, next;
  };
  std::vector<Links> links(tokens.size());
  for (std::uint32_t i = 0; i < none; ++i) links[i] = {i == 0 ? none : i - 1, i + 1};

  const auto join_at = [&](std::uint32_t position) -> std::optional<Join> {
    if (position == none || tokens[position] == kNoToken || links[position].next == none) return std::nullopt;
    return join_of(tokens[position], tokens[links[position].next]);
  };
  JoinQueue queue;
  const auto consider = [&](std::uint32_t position) {
    if (const auto join = join_at(position)) queue.push({.cost = join->cost, .position = position});
  };
  for (std::uint32_t position = 0; position < none; ++position) consider(position);

  while (!queue.empty()) {
    const auto [cost, position] = queue.pop();
    const std::optional<Join> join = join_at(position);
    if (!join || join->cost != cost) continue;

    auto& [previous, next] = links[position];
    tokens[position] = join->result;
    tokens[next] = kNoToken;
    next = links[next].next;
    if (next != none) links[next].previous = position;
    consider(previous);
    consider(position);
  }
  return tokens.first(tokens.size() - std::ranges::remove(tokens, kNoToken).size());
}

std::optional<Bpe::Join> Bpe::join_of(TokenId left, TokenId right) const {
  return spec_.scores.empty() ? join_by_rank(left, right) : join_by_score(left, right);
}

std::optional<Bpe::Join> Bpe::join_by_rank(TokenId left, TokenId right) const {
  const auto rank = merge_ranks_.find(hash_of_pair(left, right), is_rank_of(spec_.merges, left, right));
  if (!rank) return std::nullopt;
  return Join{static_cast<float>(*rank), spec_.merges[*rank].result};
}

std::optional<Bpe::Join> Bpe::join_by_score(TokenId left, TokenId right) const {
  const auto id = vocabulary_.find(vocabulary_[left].text + vocabulary_[right].text, TokenKind::normal);
  if (!id) return std::nullopt;
  // Infinity is what two tokens cost that cannot be joined.
  return Join{std::min(-spec_.scores[*id], std::numeric_limits<float>::max()), *id};
}

}  // namespace scoria
