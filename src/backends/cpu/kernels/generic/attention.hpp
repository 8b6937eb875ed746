// Writing the cache, and attention over one segment of it. Cells that no query sees may hold anything, NaN included.
#pragma once

#include "backends/cpu/kernels/generic/vectors.hpp"

namespace scoria::cpu {
namespace {

inline constexpr int kStripVectors = kStripCols / kLanes;
inline constexpr int kStripCells = kStripCols * kPageTokens;
inline constexpr int kTileWidth = kAttentionVectors * kLanes;

template <CacheType kType>
void store_strips(std::span<const float> x, CachePlace place) {
  constexpr int kCell = cell_bytes(kType);
  for (std::int64_t first = 0; first < std::ssize(x); first += kStripCols, place.strip += strip_bytes(kType)) {
    Floats numbers[kStripVectors];
    Ints largest{};
    for (int v = 0; v < kStripVectors; ++v) {
      numbers[v] = load_first(x.data() + first + v * kLanes, std::ssize(x) - first - v * kLanes);
      largest = at_least(largest, magnitude_bits(numbers[v]));
    }
    Floats unit{};
    if constexpr (kType == CacheType::q8) {
      std::byte halves[2 * kLanes];
      store_f16(clamped(Floats(fold<Fold::max>(largest)) * (1.0F / 127), kLargestHalf), halves);
      std::memcpy(place.strip + kStripCells + 2 * place.position, halves, 2);
      unit = load_f16(halves);
    }

    std::byte cells[kStripCols * kCell];
    for (int v = 0; v < kStripVectors; ++v) {
      std::byte* to = cells + v * kLanes * kCell;
      if constexpr (kType == CacheType::f32) store(numbers[v], to);
      if constexpr (kType == CacheType::f16) store_f16(clamped(numbers[v], kLargestHalf), to);
      if constexpr (kType == CacheType::q8)
        store_i8(to_ints(unit > 0 ? clamped(numbers[v] / unit, 127) : Floats{}), to);
    }
    if (place.keys) {
      for (int col = 0; col < kStripCols; ++col) {
        std::memcpy(place.strip + (col * kPageTokens + place.position) * kCell, cells + col * kCell, kCell);
      }
    } else {
      std::memcpy(place.strip + place.position * sizeof cells, cells, sizeof cells);
    }
  }
}

inline void store_in_cache(std::span<const float> x, const CachePlace& place) {
  switch (place.type) {
    case CacheType::f32: return store_strips<CacheType::f32>(x, place);
    case CacheType::f16: return store_strips<CacheType::f16>(x, place);
    case CacheType::q8: return store_strips<CacheType::q8>(x, place);
  }
}

using Scores = float[kSegmentTokens];

// Turns the scores from `first` to `end`, which are whole vectors, into weights: 0 for all that the query does not see.
inline void weigh(Scores& scores, int first, int end, float cap, Glance& glance) {
  Floats top = splat(-kInfinity);
  for (int at = first; at < end; at += kLanes) {
    Floats score = load(scores + at);
    if (cap != 0) score = capped(score, cap);
    if (at < glance.first || at + kLanes > glance.end) {
      const Ints position = lane_numbers() + at;
      score = position < glance.first ? splat(-kInfinity) : score;
      score = position >= glance.end ? splat(-kInfinity) : score;
    }
    store(score, scores + at);
    top = at_least(top, score);
  }
  top = fold<Fold::max>(top);
  Floats total{};
  for (int at = first; at < end; at += kLanes) {
    const Floats weight = exp(load(scores + at) - top);
    store(weight, scores + at);
    total += weight;
  }
  glance.top = top[0];
  glance.total = fold<Fold::sum>(total)[0];
}

// Both products of attention: kQueries rows of numbers, times vectors of cells.
template <CacheType kType, int kQueries>
struct CellTile {
  static constexpr int kCell = cell_bytes(kType);

  Floats sums[kQueries][kAttentionVectors] = {};

  // `unit` counts only in q8.
  SCORIA_INLINE static Floats read(const std::byte* cells, Floats unit) {
    if constexpr (kType == CacheType::q8) return to_floats(load_i8(cells)) * unit;
    return kType == CacheType::f16 ? load_f16(cells) : load(cells);
  }

  SCORIA_INLINE void add(const Floats (&cells)[kAttentionVectors], const float* factors, std::int64_t stride) {
    SCORIA_UNROLL
    for (int q = 0; q < kQueries; ++q) {
      const Floats factor = splat(factors[q * stride]);
      SCORIA_UNROLL
      for (int v = 0; v < kAttentionVectors; ++v) sums[q][v] = multiply_add(factor, cells[v], sums[q][v]);
    }
  }

  // For kTileWidth positions from `at`.
  SCORIA_INLINE void score(const Segment& segment, const float* queries, int at, Scores* scores) {
    const std::byte* strip = segment.keys[at / kPageTokens];
    const std::byte* values = segment.values[at / kPageTokens];
    const int position = at % kPageTokens;
    const std::int64_t dims = segment.queries.cols;
    for (std::int64_t dim = 0, col = segment.first_col; dim < dims; col = 0, strip += strip_bytes(kType)) {
      Floats units[kAttentionVectors] = {};
      if constexpr (kType == CacheType::q8) {
        SCORIA_UNROLL
        for (int v = 0; v < kAttentionVectors; ++v)
          units[v] = load_f16(strip + kStripCells + 2 * (position + v * kLanes));
      }
      const std::byte* from = strip + (col * kPageTokens + position) * kCell;
      for (const std::int64_t end = std::min(dims, dim + kStripCols - col); dim < end; ++dim) {
        Floats cells[kAttentionVectors];
        SCORIA_UNROLL
        for (int v = 0; v < kAttentionVectors; ++v) cells[v] = read(from + v * kLanes * kCell, units[v]);
        add(cells, queries + dim, dims);
        if constexpr (kQueries < kAttentionQueries) {  // decoding, where memory sets the speed
          SCORIA_UNROLL
          for (int line = 0; line < kTileWidth * kCell; line += kCacheLine) {
            __builtin_prefetch(from + line + strip_bytes(kType));
            __builtin_prefetch(values + (from - segment.keys[at / kPageTokens]) + line, 0, 2);
          }
        }
        from += kPageTokens * kCell;
      }
      if constexpr (kType == CacheType::f32)
        flush(scores, at, dim + segment.first_col <= kStripCols);  // short sums err less
    }
    if constexpr (kType != CacheType::f32) flush(scores, at, true);
  }

  SCORIA_INLINE void flush(Scores* scores, int at, bool is_first) {
    SCORIA_UNROLL
    for (int q = 0; q < kQueries; ++q) {
      SCORIA_UNROLL
      for (int v = 0; v < kAttentionVectors; ++v) {
        float* to = scores[q] + at + v * kLanes;
        store(is_first ? sums[q][v] : load(to) + sums[q][v], to);
        sums[q][v] = Floats{};
      }
    }
  }

  // For kTileWidth columns from `first_col`. Vectors past the last repeat it.
  SCORIA_INLINE void mix(const Segment& segment, const Scores* weights, int first, int end, int first_col, float* out) {
    int cols[kAttentionVectors];
    SCORIA_UNROLL
    for (int v = 0; v < kAttentionVectors; ++v) {
      cols[v] = std::min(first_col + v * kLanes, static_cast<int>(segment.sums.cols) - kLanes);
    }
    for (int page = first / kPageTokens; page * kPageTokens < end; ++page) {
      const std::byte* from[kAttentionVectors];
      float units[kAttentionVectors][kPageTokens];
      SCORIA_UNROLL
      for (int v = 0; v < kAttentionVectors; ++v) {
        const std::byte* strip = segment.values[page] + cols[v] / kStripCols * strip_bytes(kType);
        from[v] = strip + cols[v] % kStripCols * kCell;
        if constexpr (kType == CacheType::q8) {
          for (int at = 0; at < kPageTokens; at += kLanes) store(load_f16(strip + kStripCells + 2 * at), units[v] + at);
        }
      }
      const int start = page * kPageTokens;
      for (std::int64_t at = std::max(first - start, 0); at < std::min(end - start, int{kPageTokens}); ++at) {
        Floats cells[kAttentionVectors];
        SCORIA_UNROLL
        for (int v = 0; v < kAttentionVectors; ++v) {
          cells[v] = read(from[v] + at * kStripCols * kCell, kType == CacheType::q8 ? splat(units[v][at]) : Floats{});
        }
        add(cells, weights[0] + start + at, kSegmentTokens);
      }
    }
    SCORIA_UNROLL
    for (int q = 0; q < kQueries; ++q) {
      SCORIA_UNROLL
      for (int v = 0; v < kAttentionVectors; ++v) store(sums[q][v], out + q * segment.sums.cols + cols[v]);
    }
  }
};

// A tile reads what any of its queries sees. The others give that a weight of 0, which changes no bit of their sums.
template <CacheType kType, int kQueries = kAttentionQueries>
void attend_from(const Segment& segment, std::int64_t query) {
  for (; query + kQueries <= segment.queries.rows; query += kQueries) {
    int first = kSegmentTokens;
    int end = 0;
    for (const Glance& glance : std::span(segment.glances + query, kQueries)) {
      if (glance.first >= glance.end) continue;
      first = std::min(first, glance.first);
      end = std::max(end, glance.end);
    }
    if (first >= end) continue;

    alignas(kCacheLine) Scores scores[kQueries];
    for (int at = first / kTileWidth * kTileWidth; at < end; at += kTileWidth) {
      CellTile<kType, kQueries>{}.score(segment, segment.queries.row(query).data(), at, scores);
    }
    for (int q = 0; q < kQueries; ++q) {
      weigh(scores[q], first / kLanes * kLanes, round_up(end, kLanes), segment.cap, segment.glances[query + q]);
    }
    for (int col = 0; col < segment.sums.cols; col += kTileWidth) {
      CellTile<kType, kQueries>{}.mix(segment, scores, first, end, col, segment.sums.row(query).data());
    }
  }
  if constexpr (kQueries > 1) attend_from<kType, std::bit_floor(kQueries - 1U)>(segment, query);
}

inline void attend(const Segment& segment) {
  switch (segment.type) {
    case CacheType::f32: return attend_from<CacheType::f32>(segment, 0);
    case CacheType::f16: return attend_from<CacheType::f16>(segment, 0);
    case CacheType::q8: return attend_from<CacheType::q8>(segment, 0);
  }
}

}  // namespace
}  // namespace scoria::cpu
