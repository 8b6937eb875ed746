#include "text/grammar/token_index.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

using grammar::CodeRange;

// A token goes to the first that holds all its characters. They are what patterns often allow, and all lie within what
// both "." and a JSON string do.
const std::vector<std::vector<CodeRange>> kClasses{
    {{'a', 'z'}},
    {{'A', 'Z'}, {'a', 'z'}},
    {{' ', ' '}, {'a', 'z'}},
    {{' ', ' '}, {'A', 'Z'}, {'a', 'z'}},
    {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}},
    {{' ', '!'}, {'#', '['}, {']', '~'}},
    {{' ', '!'}, {'#', '['}, {']', 0x2027}, {0x202A, 0xD7FF}, {0xE000, grammar::kLastCode}},
};

constexpr std::size_t kMasksPerSlice = 24;

struct Word {
  std::string bytes;
  TokenId id = 0;
  std::uint8_t length = 0;  // as TrieNode::longest
};

// The number of characters, if the bytes are whole ones of the class and few enough.
std::optional<std::uint8_t> length_in_class(std::string_view bytes, std::span<const CodeRange> characters) {
  std::uint8_t length = 0;
  for (; !bytes.empty(); ++length) {
    const Utf8Character character = first_character(bytes);
    const auto range = std::ranges::lower_bound(characters, character.code, {}, &CodeRange::last);
    if (character.status != Utf8Character::Status::valid || range == characters.end() ||
        range->first > character.code || length == std::numeric_limits<std::uint8_t>::max()) {
      return std::nullopt;
    }
    bytes.remove_prefix(character.size);
  }
  return length;
}

// The children of a node lie side by side, since most walks turn nearly all of them down. Tokens with the same bytes
// get a node each.
std::vector<TokenIndex::TrieNode> make_trie(std::vector<Word>& words) {
  std::ranges::sort(words, {}, &Word::bytes);
  struct Subtree {
    std::size_t node;
    std::span<const Word> below;
    std::size_t depth;
  };
  std::vector<TokenIndex::TrieNode> trie(1);
  std::vector<Subtree> pending{{0, words, 0}};
  while (!pending.empty()) {
    auto [parent, rest, depth] = pending.back();
    pending.pop_back();
    trie[parent].first_child = static_cast<std::uint32_t>(trie.size());
    while (!rest.empty() && trie[parent].children < std::numeric_limits<std::uint16_t>::max()) {
      const Word& first = rest.front();
      const bool ends_here = first.bytes.size() == depth + 1;
      const bool has_twin = ends_here && rest.size() > 1 && rest[1].bytes == first.bytes;
      std::size_t count = 1;
      while (!has_twin && count < rest.size() && rest[count].bytes[depth] == first.bytes[depth]) ++count;

      const std::span<const Word> group = rest.first(count);
      pending.push_back({trie.size(), group.subspan(ends_here ? 1 : 0), depth + 1});
      trie.push_back({.byte = static_cast<std::uint8_t>(first.bytes[depth]),
                      .longest = std::ranges::max_element(group, {}, &Word::length)->length,
                      .token = ends_here ? first.id : TokenIndex::kNoToken});
      ++trie[parent].children;
      trie.front().longest = std::max(trie.front().longest, trie.back().longest);
      rest = rest.subspan(count);
    }
  }
  return trie;
}

TokenIndex::Slice make_slice(const std::vector<CodeRange>& characters, std::vector<Word>& words, std::size_t tokens) {
  TokenIndex::Slice slice{characters, make_trie(words), std::vector(kMasksPerSlice, TokenIndex::empty_mask(tokens))};
  for (const Word& word : words) {
    if (word.length > kMasksPerSlice) slice.long_tokens.push_back({word.id, word.length});
    for (std::size_t i = word.length - 1; i < kMasksPerSlice; ++i) TokenIndex::allow(slice.short_tokens[i], word.id);
  }
  return slice;
}

}  // namespace

void TokenIndex::Slice::allow_up_to(std::uint32_t length, Mask& mask) const {
  if (length == 0) return;
  const Mask& ready = short_tokens[std::min<std::size_t>(length, kMasksPerSlice) - 1];
  std::transform(ready.begin(), ready.end(), mask.begin(), mask.begin(), std::bit_or());
  for (const LongToken& token : long_tokens) {
    if (token.length <= length) allow(mask, token.id);
  }
}

TokenIndex::TokenIndex(const Tokenizer& tokenizer) : tokenizer_(tokenizer) {
  std::vector<std::vector<Word>> words(kClasses.size() + 1);
  for (TokenId id = 0; std::cmp_less(id, tokenizer.size()); ++id) {
    std::string bytes = tokenizer.token_bytes(id);
    if (bytes.empty()) continue;
    longest_token_bytes_ = std::max(longest_token_bytes_, bytes.size());
    if (tokenizer.is_control(id)) {
      controls_.emplace(std::move(bytes), id);
      continue;
    }
    std::size_t slice = 0;
    std::optional<std::uint8_t> length;
    for (; slice < kClasses.size(); ++slice) {
      length = length_in_class(bytes, kClasses[slice]);
      if (length) break;
    }
    words[slice].push_back({std::move(bytes), id, length.value_or(1)});
  }
  for (std::size_t i = 0; i < kClasses.size(); ++i) {
    slices_.push_back(make_slice(kClasses[i], words[i], tokenizer.size()));
  }
  slices_.push_back({.trie = make_trie(words.back())});
}

std::vector<TokenId> TokenIndex::controls_starting(std::string_view text) const {
  std::vector<TokenId> ids;
  for (std::size_t size = 1; size <= std::min(text.size(), longest_token_bytes_); ++size) {
    for (auto [entry, end] = controls_.equal_range(text.substr(0, size)); entry != end; ++entry) {
      ids.push_back(entry->second);
    }
  }
  return ids;
}

}  // namespace scoria
