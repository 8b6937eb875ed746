// A task takes one KV head for some tokens of a span, with all its query heads, so that they share each read of the
// cache. Every query goes through the same segments and merges them in the same order, whether one task takes them all,
// or, for a few tokens, each has a task of its own.
#include "backends/cpu/attention.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "backends/cpu/row_ops.hpp"

namespace scoria::cpu {
namespace {

constexpr std::int64_t kMostTokens = 24;
constexpr std::int64_t kMostNumbers = 24 * 1024;  // in the queries of a task, unless one token has more

// Consecutive tokens of a span.
struct Bundle {
  std::int64_t first_token;
  std::int64_t tokens;
  int first_segment;  // that any of them sees
  int segments;
  std::int64_t first_part;  // counts the segments of the bundles before it
  std::int64_t first_row;   // likewise, times their tokens
};

// What one segment gives a task's queries.
struct Part {
  Glance* glances;
  Matrix sums;
};

// The columns of the strips that a head can overlap.
std::int64_t widest_sums(int head_dim) {
  return round_up(head_dim, kStripCols);  // heads start at multiples of 8
}

// The softmax of a task's queries over the segments so far.
class Merger {
 public:
  Merger(const Kernels& kernels, std::int64_t queries, int head_dim, Scratch& scratch)
      : kernels_(kernels),
        tops_(scratch.take(queries)),
        totals_(scratch.take(queries)),
        sums_(scratch.matrix(queries, head_dim)) {
    std::ranges::fill(tops_, -std::numeric_limits<float>::infinity());
    std::ranges::fill(totals_, 0.0F);
    std::ranges::fill(sums_.all(), 0.0F);
  }

  // `sinks` repeat for each token.
  void start_from(std::span<const float> sinks) {
    for (std::size_t query = 0; query < tops_.size(); ++query) tops_[query] = sinks[query % sinks.size()];
    std::ranges::fill(totals_, 1.0F);
  }

  void add(const Part& part, std::int64_t first_col) {
    for (std::int64_t query = 0; query < sums_.rows; ++query) {
      const Glance& glance = part.glances[query];
      if (glance.first >= glance.end) continue;
      const bool rises = glance.top > tops_[query];
      const float ratio = std::exp(-std::abs(glance.top - tops_[query]));
      const float kept = rises ? ratio : 1;
      const float added = rises ? 1 : ratio;
      if (rises) tops_[query] = glance.top;
      totals_[query] = totals_[query] * kept + glance.total * added;
      kernels_.blend(sums_.row(query), kept, &part.sums.row(query)[first_col], added);
    }
  }

  void finish(std::int64_t query, float* out) {
    const double factor = 1.0 / totals_[query];  // its error would be the same in the whole head
    std::ranges::transform(sums_.row(query), out, [=](float sum) { return static_cast<float>(sum * factor); });
  }

 private:
  const Kernels& kernels_;
  std::span<float> tops_;
  std::span<float> totals_;
  Matrix sums_;
};

// One KV head for one bundle. Its queries are [tokens, heads of the group].
class HeadTask {
 public:
  HeadTask(const Kernels& kernels, const op::Attention& op, const AttentionOperands& operands, const Bundle& bundle,
           std::int64_t head, Scratch& scratch)
      : kernels_(kernels),
        op_(op),
        operands_(operands),
        bundle_(bundle),
        group_(operands.queries.cols / operands.keys.cols()),
        cache_col_(head * op.head_dim),
        queries_(scratch.matrix(bundle.tokens * group_, op.head_dim)) {
    for (std::int64_t token = 0; token < bundle.tokens; ++token) {
      const float* from = &operands.queries.row(bundle.first_token + token)[cache_col_ * group_];
      std::copy_n(from, group_ * op.head_dim, queries_.row(token * group_).data());
    }
    kernels.scale(queries_.all(), op.scale);
  }

  void look(int index, const Part& part) const {
    const std::span<const TokenPlace> places = operands_.places.subspan(bundle_.first_token, bundle_.tokens);
    const int start = (bundle_.first_segment + index) * kSegmentTokens;
    for (std::int64_t token = 0; token < bundle_.tokens; ++token) {
      std::fill_n(part.glances + token * group_, group_,
                  Glance{.first = std::max(places[token].first_seen(op_.window) - start, 0),
                         .end = std::min(places[token].last_seen(op_.bidirectional) + 1 - start, kSegmentTokens)});
    }
    Segment segment{.type = operands_.keys.type(),
                    .first_col = static_cast<int>(cache_col_ % kStripCols),
                    .cap = op_.cap,
                    .queries = queries_,
                    .glances = part.glances,
                    .sums = part.sums};
    const int first_page = part.glances[0].first / kPageTokens;
    for (int page = first_page; page * kPageTokens < part.glances[queries_.rows - 1].end; ++page) {
      segment.keys[page] = operands_.keys.strip(*places[0].span, start + page * kPageTokens, cache_col_);
      segment.values[page] = operands_.values.strip(*places[0].span, start + page * kPageTokens, cache_col_);
    }
    kernels_.attend(segment);
  }

  // part_of(index) gives each segment's part in turn.
  template <typename PartOf>
  void merge(Scratch scratch, const PartOf& part_of) const {
    Merger merger(kernels_, queries_.rows, op_.head_dim, scratch);
    if (op_.sinks) {
      const std::span<float> sinks = scratch.take(group_);
      decode_part(*op_.sinks, cache_col_ / op_.head_dim * group_, sinks);
      merger.start_from(sinks);
    }
    for (int index = 0; index < bundle_.segments; ++index) merger.add(part_of(index), cache_col_ % kStripCols);
    for (std::int64_t query = 0; query < queries_.rows; ++query) {
      const std::span<float> row = operands_.out.row(bundle_.first_token + query / group_);
      merger.finish(query, &row[cache_col_ * group_ + query % group_ * op_.head_dim]);
    }
  }

  std::int64_t queries() const { return queries_.rows; }

 private:
  const Kernels& kernels_;
  const op::Attention& op_;
  const AttentionOperands& operands_;
  const Bundle& bundle_;
  std::int64_t group_;
  std::int64_t cache_col_;
  Matrix queries_;
};

// The last has no tokens, and only counts the others.
std::span<const Bundle> cut_into_bundles(const op::Attention& op, const AttentionOperands& operands, Scratch& memory) {
  const std::span<const TokenPlace> places = operands.places;
  const std::int64_t numbers = operands.queries.cols / operands.keys.cols() * op.head_dim;
  const std::int64_t most = std::clamp<std::int64_t>(kMostNumbers / numbers, 1, kMostTokens);
  const std::span<Bundle> bundles = memory.take<Bundle>(std::ssize(places) + 1);
  std::size_t count = 0;
  Bundle next{};
  while (next.first_token < std::ssize(places)) {
    const TokenPlace& first = places[next.first_token];
    next.tokens = std::min<std::int64_t>(most, first.last_seen(true) - first.position + 1);
    next.first_segment = first.first_seen(op.window) / kSegmentTokens;
    next.segments = (&first)[next.tokens - 1].last_seen(op.bidirectional) / kSegmentTokens + 1 - next.first_segment;
    bundles[count++] = next;
    next = {.first_token = next.first_token + next.tokens,
            .first_part = next.first_part + next.segments,
            .first_row = next.first_row + next.segments * next.tokens};
  }
  bundles[count++] = next;
  return bundles.first(count);
}

// The task that finishes a head's last segment merges them all.
void attend_by_segments(Team& team, const op::Attention& op, const AttentionOperands& operands,
                        std::span<const Bundle> bundles, Scratch memory) {
  const std::int64_t heads = operands.keys.cols() / op.head_dim;
  const std::int64_t group = operands.queries.cols / operands.keys.cols();
  const Matrix sums = memory.matrix(bundles.back().first_row * heads * group, widest_sums(op.head_dim));
  const std::span<Glance> glances = memory.take<Glance>(sums.rows);
  const std::span<int> finished = memory.take<int>(std::ssize(bundles) * heads);
  std::ranges::fill(finished, 0);

  team.run(bundles.back().first_part * heads, [&](std::int64_t index, Scratch scratch) {
    const auto bundle = std::ranges::upper_bound(bundles, index / heads, {}, &Bundle::first_part) - 1;
    const std::int64_t head = index % heads;
    const HeadTask task(team.kernels(), op, operands, *bundle, head, scratch);
    const auto part_of = [&](std::int64_t segment) {
      const std::int64_t row = bundle->first_row * heads * group + (head * bundle->segments + segment) * task.queries();
      return Part{&glances[row], sums.slice(row, task.queries())};
    };
    const auto segment = static_cast<int>(index / heads - bundle->first_part);
    task.look(segment, part_of(segment));
    if (++std::atomic_ref(finished[(bundle - bundles.begin()) * heads + head]) == bundle->segments) {
      task.merge(scratch, part_of);
    }
  });
}

}  // namespace

std::size_t attention_bytes(const op::Attention& op, const Plan& plan) {
  const std::int64_t heads = plan.value(op.queries).cols / op.head_dim;
  const bool is_windowed = op.window > 0 && !op.bidirectional;
  const int reach = is_windowed ? std::min(op.window, plan.shape.depth) : plan.shape.depth;
  const std::int64_t rows = std::min(plan.shape.tokens, kFewTokens) * heads * (reach / kSegmentTokens + 3);
  return Scratch::bytes_for<Bundle>(plan.shape.tokens + 1) +
         Scratch::bytes_for<float>(rows * widest_sums(op.head_dim)) + Scratch::bytes_for<Glance>(rows) +
         Scratch::bytes_for<int>((kFewTokens + 1) * heads);
}

void attend(Team& team, const op::Attention& op, const AttentionOperands& operands, Scratch memory) {
  const std::span<const Bundle> bundles = cut_into_bundles(op, operands, memory);
  if (operands.queries.rows <= kFewTokens && team.size() > 1)
    return attend_by_segments(team, op, operands, bundles, memory);

  const std::int64_t heads = operands.keys.cols() / op.head_dim;
  const std::int64_t count = std::ssize(bundles) - 1;
  team.run(count * heads, [&](std::int64_t index, Scratch scratch) {
    const Bundle& bundle = bundles[count - 1 - index / heads];  // the longest first
    const HeadTask task(team.kernels(), op, operands, bundle, index % heads, scratch);
    const Part part{scratch.take<Glance>(task.queries()).data(),
                    scratch.matrix(task.queries(), widest_sums(op.head_dim))};
    task.merge(scratch, [&](int segment) {
      task.look(segment, part);
      return part;
    });
  });
}

}  // namespace scoria::cpu
