#include "text/tokenizer/bpe.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <queue>
#include <tuple>
#include <utility>

#include "text/tokenizer/alphabet.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

constexpr TokenId kJoined = -1;  // in place of a token that has become part of its left neighbour

// A join that was possible when it was queued.
struct Candidate {
  float cost;
  std::uint32_t position;  // of the left token
  TokenId left;
  TokenId right;
  TokenId result;

  bool operator>(const Candidate& other) const {
    return std::tie(cost, position) > std::tie(other.cost, other.position);
  }
};

std::uint32_t hash_of(TokenId left, TokenId right) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t mixed = ((static_cast<std::uint64_t>(left) * kGoldenRatio) + right) * kGoldenRatio;
  return static_cast<std::uint32_t>(mixed >> 32U);
}

auto is_rank_of(const std::vector<Merge>& merges, TokenId left, TokenId right) {
  return [&merges, left, right](std::int32_t rank) { return merges[rank].left == left && merges[rank].right == right; };
}

}  // namespace

Bpe::Bpe(const Vocabulary& vocabulary, BpeSpec spec)
    : vocabulary_(vocabulary), spec_(std::move(spec)), merge_ranks_(spec_.merges.size()) {
  for (std::int32_t rank = 0; rank < std::ssize(spec_.merges); ++rank) {
    const auto [left, right, result] = spec_.merges[rank];
    if (vocabulary_[result].kind == TokenKind::control) continue;
    merge_ranks_.put(hash_of(left, right), rank, is_rank_of(spec_.merges, left, right));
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
  std::vector<TokenId> tokens = characters_of(word);
  if (tokens.size() > 1) join_all(tokens);
  ids.insert(ids.end(), tokens.begin(), tokens.end());
}

std::vector<TokenId> Bpe::characters_of(std::string_view word) const {
  std::vector<TokenId> tokens;
  tokens.reserve(word.size());
  std::optional<TokenId> unknown;  // owed for the characters before this one
  const auto pay_unknown = [&] {
    if (const auto id = std::exchange(unknown, std::nullopt)) tokens.push_back(*id);
  };

  while (!word.empty()) {
    const std::string_view character = word.substr(0, first_character(word).size);
    word.remove_prefix(character.size());
    if (const auto id = vocabulary_.find(character, TokenKind::normal)) {
      pay_unknown();
      tokens.push_back(*id);
    } else if (has_byte_tokens(character)) {
      for (const char byte : character) tokens.push_back(*byte_tokens_[static_cast<std::uint8_t>(byte)]);
    } else {
      if (!spec_.fuse_unknown) pay_unknown();
      unknown = spec_.unknown;
    }
  }
  pay_unknown();
  return tokens;
}

bool Bpe::has_byte_tokens(std::string_view character) const {
  return std::ranges::all_of(character,
                             [&](char byte) { return byte_tokens_[static_cast<std::uint8_t>(byte)].has_value(); });
}

// The tokens stay in place, linked to their living neighbours. A candidate whose tokens have changed since it was
// queued is dropped when its turn comes.
void Bpe::join_all(std::vector<TokenId>& tokens) const {
  const auto none = static_cast<std::uint32_t>(tokens.size());
  struct Links {
    std::uint32_t previous, next;
  };
  std::vector<Links> links(tokens.size());
  for (std::uint32_t i = 0; i < none; ++i) links[i] = {i == 0 ? none : i - 1, i + 1};

  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  const auto consider = [&](std::uint32_t position) {
    if (position == none || links[position].next == none) return;
    const TokenId left = tokens[position];
    const TokenId right = tokens[links[position].next];
    if (const auto join = spec_.scores.empty() ? join_by_rank(left, right) : join_by_score(left, right)) {
      queue.push({join->cost, position, left, right, join->result});
    }
  };
  for (std::uint32_t position = 0; position < none; ++position) consider(position);

  while (!queue.empty()) {
    const Candidate best = queue.top();
    queue.pop();
    auto& [previous, next] = links[best.position];
    if (tokens[best.position] != best.left || next == none || tokens[next] != best.right) continue;

    tokens[best.position] = best.result;
    tokens[next] = kJoined;
    next = links[next].next;
    if (next != none) links[next].previous = best.position;
    consider(previous);
    consider(best.position);
  }
  std::erase(tokens, kJoined);
}

std::optional<Bpe::Join> Bpe::join_by_rank(TokenId left, TokenId right) const {
  const auto rank = merge_ranks_.find(hash_of(left, right), is_rank_of(spec_.merges, left, right));
  if (!rank) return std::nullopt;
  return Join{static_cast<float>(*rank), spec_.merges[*rank].result};
}

std::optional<Bpe::Join> Bpe::join_by_score(TokenId left, TokenId right) const {
  const auto id = vocabulary_.find(vocabulary_[left].text + vocabulary_[right].text, TokenKind::normal);
  if (!id) return std::nullopt;
  return Join{-spec_.scores[*id], *id};
}

}  // namespace scoria
