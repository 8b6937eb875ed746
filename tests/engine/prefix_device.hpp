// A device that stores, in place of keys, values and state, the prefix that each was computed from. It throws if a span
// reads anything but its own prefix, and its tokens depend on all of that prefix.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <stdexcept>
#include <vector>

#include "engine/cache_layout.hpp"

namespace scoria::test {

// Stands for a list of tokens under one set of RoPE angles.
struct Prefix {
  int length = 0;
  int rope_shift = 0;
  std::uint64_t hash = 1;

  Prefix then(TokenId token, int arithmetic = 0) const {
    const std::uint64_t mixed =
        (hash + static_cast<std::uint64_t>(token + std::int64_t{256} * arithmetic)) * 0x9E3779B97F4A7C15U;
    return {.length = length + 1, .rope_shift = rope_shift, .hash = mixed ^ (mixed >> 29)};
  }
  TokenId next_token() const { return static_cast<TokenId>(((hash >> 8) + rope_shift) % 200); }

  bool operator==(const Prefix&) const = default;
};

// These name all that a GPU's rounding may depend on under CacheLayout::by_role.
inline int reply_arithmetic(int depth) {
  return depth <= kShortDepth ? -1 : -2;
}

inline int prompt_arithmetic(int position, int span_begin, int span_end) {
  const int tile = position - (position - span_begin) % kPageTokens;
  return tile * (kPageTokens + 1) + std::min(kPageTokens, span_end - tile);
}

class PrefixDevice {
 public:
  PrefixDevice(const CacheNeeds& needs, const CacheShape& shape)
      : needs_(needs), states_(shape.states), sampled_(shape.sequences) {
    for (const Pool pool : kPools) cells_[pool].resize(static_cast<std::size_t>(shape.pages[pool]) * kPageTokens);
  }

  std::function<TokenId(const Prefix&)> next = &Prefix::next_token;
  bool by_role = false;
  std::vector<Prefix> rows;  // of the latest step: each token with all before it

  std::vector<TokenId> run(const Step& step) {
    rows.clear();
    std::vector<const Span*> span_of_row;
    std::set<std::int32_t> slots;
    for (const Span& span : step.spans) {
      for (const std::int32_t slot : std::set{span.state_in, span.state_out}) {
        require(!needs_.recurrent || slots.insert(slot).second, span, "shares a slot of state");
      }
      require(!step.generated || span.size() <= kMaxReplySpan, span, "has too many generated tokens");
      require(step.generated || span.drafted == 0, span, "has a draft beside a prompt");
      write(step, span);
      span_of_row.resize(rows.size(), &span);
    }
    // Only now: a device writes all of a step's keys before it reads any.
    for (std::size_t end = 0; const Span& span : step.spans) {
      end += span.tokens.size();
      for (const Pool pool : kPools) check_reads(span, pool, rows[end - 1]);
    }
    std::vector<TokenId> tokens;
    for (const Output& output : step.outputs) {
      const Prefix& prefix = rows.at(output.row);
      sampled(*span_of_row[output.row], prefix.length) = tokens.emplace_back(next(prefix));
    }
    return tokens;
  }

 private:
  struct Cell {
    Prefix before;
    Prefix after;
  };

  static void require(bool holds, const Span& span, const char* fault) {
    if (holds) return;
    throw std::logic_error(fmt::format("sequence {} at position {} {}", span.sequence, span.first_position, fault));
  }

  bool uses(Pool pool) const { return pool == Pool::whole ? needs_.whole : needs_.window > 0; }

  Cell& cell(const Span& span, Pool pool, int position) {
    require(position / kPageTokens < std::ssize(span.pages[pool]), span, "lacks a page");
    return cells_[pool].at(span.pages[pool][position / kPageTokens] * kPageTokens + position % kPageTokens);
  }

  TokenId& sampled(const Span& span, int position) { return sampled_.at(span.sequence).at(position % kMaxQueuedSteps); }

  // A window of 1 with nothing else would have no way to know it.
  Prefix prefix_before(const Span& span) {
    if (span.first_position == 0) return {.rope_shift = span.rope_shift};
    if (needs_.recurrent) return states_.at(span.state_in);
    return cell(span, needs_.whole ? Pool::whole : Pool::window, span.first_position - 1).after;
  }

  int arithmetic_at(const Step& step, const Span& span, int position) const {
    if (!by_role) return 0;
    if (step.generated) return reply_arithmetic(std::ranges::max(step.spans, {}, &Span::end).end());
    return prompt_arithmetic(position, span.first_position, span.first_position + static_cast<int>(span.tokens.size()));
  }

  void write(const Step& step, const Span& span) {
    Prefix prefix = prefix_before(span);
    require(prefix.length == span.first_position, span, "continues from another position");
    require(prefix.rope_shift == span.rope_shift, span, "continues from other angles");
    for (const TokenId token : span.tokens) {
      const Prefix after = prefix.then(token == kPendingToken ? std::max(0, sampled(span, prefix.length)) : token,
                                       arithmetic_at(step, span, prefix.length));
      for (const Pool pool : kPools) {
        if (uses(pool)) cell(span, pool, prefix.length) = {.before = prefix, .after = after};
      }
      prefix = rows.emplace_back(after);
    }
    if (needs_.recurrent) states_.at(span.state_out) = rows.rbegin()[span.drafted];
  }

  void check_reads(const Span& span, Pool pool, Prefix prefix) {
    if (!uses(pool)) return;
    const int first = pool == Pool::whole ? 0 : std::max(0, span.first_position - needs_.window + 1);
    while (prefix.length > first) {
      const Cell& read = cell(span, pool, prefix.length - 1);
      require(read.after == prefix, span, "reads a cell of another prefix");
      prefix = read.before;
    }
  }

  CacheNeeds needs_;
  PerPool<std::vector<Cell>> cells_;
  std::vector<Prefix> states_;
  std::vector<std::array<TokenId, kMaxQueuedSteps>> sampled_;
};

}  // namespace scoria::test
