#include "text/grammar/matcher.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "text/grammar/lookahead.hpp"

namespace scoria {
namespace {

using grammar::Frames;
using grammar::Lookahead;
using Mask = TokenIndex::Mask;

constexpr std::size_t kMaxMasks = 32;

// When one of a reply's caches has grown by this much, all are dropped before the next token.
constexpr std::size_t kCacheBytes = Lookahead::kMaxBytes / 4;

}  // namespace

class Matcher::Reply {
 public:
  Reply(Grammar grammar, std::shared_ptr<const TokenIndex> index, std::vector<TokenId> end_tokens,
        TextPosition position)
      : index_(std::move(index)),
        end_tokens_(std::move(end_tokens)),
        token_count_(index_->tokenizer().size()),
        parser_(std::move(grammar)),
        position_(parser_.start()),
        drop_space_(position == TextPosition::start && index_->tokenizer().adds_leading_space()) {
    for (const TokenId id : end_tokens_) {
      if (id < 0) fail(ErrorKind::invalid_argument, "The end token {} is negative. Use an id of the vocabulary.", id);
      token_count_ = std::max(token_count_, static_cast<std::size_t>(id) + 1);
    }
  }

  const Mask& mask() {
    limit_memory();
    const Lookahead::State state = lookahead_.enter(parser_.blurred(position_, index_->longest_token_bytes()));
    auto entry = std::ranges::find(masks_, state, &KnownMask::state);
    if (entry == masks_.end()) {
      if (masks_.size() == kMaxMasks) masks_.pop_back();
      entry = masks_.insert(masks_.end(), {state, make_mask(state)});
    }
    masks_.splice(masks_.begin(), masks_, entry);
    return entry->mask;
  }

  void accept(TokenId id) {
    limit_memory();
    if (std::ranges::find(end_tokens_, id) != end_tokens_.end()) {
      if (!may_end()) refuse(id);
      return;
    }
    Frames next = after(id);
    if (next.empty()) refuse(id);
    position_ = std::move(next);
    if (drop_space_ && !index_->tokenizer().is_control(id)) {
      drop_space_ = false;
      masks_.clear();
    }
  }

 private:
  struct KnownMask {
    Lookahead::State state;
    Mask mask;
  };

  struct Branch {
    const TokenIndex::TrieNode* node;
    Lookahead::State state;
  };

  [[noreturn]] void refuse(TokenId id) const {
    fail(ErrorKind::invalid_argument, "The grammar forbids token {}, {}, here. Choose one that the mask allows.", id,
         in_quotes(index_->tokenizer().token_bytes(id)));
  }

  bool may_end() { return parser_.sequel(position_).may_end; }

  // Empty if the token is forbidden.
  Frames after(TokenId id) {
    const std::string bytes = index_->tokenizer().token_bytes(id);
    if (bytes.empty()) return {};
    if (index_->tokenizer().is_control(id)) return parser_.read_control(position_, bytes);
    return parser_.read(position_, std::string_view(bytes).substr(drop_space_ && bytes.front() == ' ' ? 1 : 0));
  }

  void limit_memory() {
    if (parser_.bytes() < 2 * needed_bytes_ + kCacheBytes && lookahead_.bytes() < kCacheBytes) return;
    parser_.compact(position_);
    needed_bytes_ = parser_.bytes();
    lookahead_ = Lookahead(parser_);
    masks_.clear();
  }

  Mask make_mask(Lookahead::State state) {
    Mask mask = TokenIndex::empty_mask(token_count_);
    for (const TokenIndex::Slice& slice : index_->slices()) allow_slice(slice, state, mask);
    for (const std::string_view rest : parser_.open_markers(position_)) {
      for (const TokenId id : index_->controls_starting(rest)) TokenIndex::allow(mask, id);
    }
    const bool ends = may_end();
    for (const TokenId id : end_tokens_) (ends ? TokenIndex::allow : TokenIndex::forbid)(mask, id);
    if (std::ranges::all_of(mask, [](std::uint32_t word) { return word == 0; })) {
      fail(ErrorKind::unsupported,
           "The model has no token for what the grammar needs next. Use another model or schema.");
    }
    return mask;
  }

  void allow_slice(const TokenIndex::Slice& slice, Lookahead::State state, Mask& mask) {
    const grammar::Room room = slice.characters.empty()
                                   ? grammar::Room{}
                                   : parser_.room(position_, slice.characters, slice.trie.front().longest);
    slice.allow_up_to(room.sure, mask);
    if (room.sure < room.most || drop_space_) try_tokens(slice.trie, room.sure, state, mask);
  }

  // Allows those of more than `decided` characters that the grammar takes.
  void try_tokens(std::span<const TokenIndex::TrieNode> trie, std::uint32_t decided, Lookahead::State start,
                  Mask& mask) {
    for (branches_.assign(1, {trie.data(), start}); !branches_.empty();) {
      const auto [parent, state] = branches_.back();
      branches_.pop_back();
      const bool drops_space = drop_space_ && parent == trie.data();
      for (const TokenIndex::TrieNode& node : trie.subspan(parent->first_child, parent->children)) {
        if (node.longest <= decided) continue;
        const Lookahead::State next = drops_space && node.byte == ' ' ? state : lookahead_.next(state, node.byte);
        if (next == Lookahead::kForbidden) continue;
        // This bounds the time for a mask. Single bytes are still tried, and they can spell any text.
        if (next == Lookahead::kUnknown && lookahead_.is_full() && parent != trie.data()) continue;
        if (node.children > 0) branches_.push_back({&node, next});
        if (node.token != TokenIndex::kNoToken && (next != Lookahead::kUnknown || !after(node.token).empty())) {
          TokenIndex::allow(mask, node.token);
        }
      }
    }
  }

  std::shared_ptr<const TokenIndex> index_;
  std::vector<TokenId> end_tokens_;
  std::size_t token_count_;
  grammar::Parser parser_;
  Frames position_;
  bool drop_space_;

  Lookahead lookahead_{parser_};
  std::list<KnownMask> masks_;    // the last one used is first
  std::size_t needed_bytes_ = 0;  // what was left when the caches were last dropped
  std::vector<Branch> branches_;
};

Matcher::Matcher(Grammar grammar, std::shared_ptr<const TokenIndex> index, std::vector<TokenId> end_tokens,
                 TextPosition position)
    : reply_(std::make_unique<Reply>(std::move(grammar), std::move(index), std::move(end_tokens), position)) {}

Matcher::Matcher(Matcher&&) noexcept = default;
Matcher& Matcher::operator=(Matcher&&) noexcept = default;
Matcher::~Matcher() = default;

std::span<const std::uint32_t> Matcher::mask() {
  return reply_->mask();
}

void Matcher::accept(TokenId id) {
  reply_->accept(id);
}

}  // namespace scoria
