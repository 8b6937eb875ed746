// Quantized weights times int8 activations. A group's dot product is an exact integer, and a row's groups are scaled
// and added in their order, so every tile gives the same bits.
#pragma once

#include "backends/cpu/kernels/generic/panels.hpp"

namespace scoria::cpu {
namespace {

inline void quantize(std::span<const float> x, Group* out, float* rest) {
  constexpr int kVectors = kGroupWeights / kLanes;
  for (std::size_t first = 0; first < x.size(); first += kGroupWeights, ++out) {
    Ints largest{};
    SCORIA_UNROLL
    for (int v = 0; v < kVectors; ++v) largest = at_least(largest, magnitude_bits(load(&x[first + v * kLanes])));
    // Without its last two bits, the scale has an exact product with kMagic.
    const auto unit = Floats(Ints(Floats(fold<Fold::max>(largest)) * (1.0F / 127)) & ~3);
    const Floats inverse = unit >= std::numeric_limits<float>::min() ? 1 / unit : Floats{};

    Words sums{};  // of the first half in the low 16 bits, and of the second above
    SCORIA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Floats numbers = load(&x[first + v * kLanes]);
      const Ints codes = to_ints(numbers * inverse);
      store_i8(codes, &out->codes[v * kLanes]);
      sums += Words(codes) << (v < kVectors / 2 ? 0 : 16);
      if (rest != nullptr) store(numbers - to_floats(codes) * unit, rest + first + v * kLanes);
    }
    const std::uint32_t both = fold<Fold::sum>(sums)[0];
    const int low = static_cast<std::int16_t>(both);
    const int high = static_cast<std::int32_t>(both - low) >> 16;
    out->scale = unit[0];
    out->minus_magic = -kMagic * unit[0];
    out->minus_sum = static_cast<float>(-low - high) * unit[0];
    out->minus_half = static_cast<float>(-low) * unit[0];
  }
}

// A dot product that started from kMagicBits, times its activations' scale. That start saves a conversion.
SCORIA_INLINE Floats scaled(Ints dots, const Group& x) {
  if constexpr (!kFusedMultiply) return to_floats(dots - kMagicBits) * x.scale;
  return multiply_add(Floats(dots), splat(x.scale), splat(x.minus_magic));
}

// How many quads short sums can take: each adds two products of a code and at most 127.
constexpr int run_for(int code_bits) {
  return !kShortSums || code_bits <= 4 || code_bits == 8 ? kQuads : kQuads >> (code_bits - 4);
}

template <int kTokens>
struct Tile {
  Floats sums[kTokens][kPanelVectors];

  // `x` is the group of the first token.
  template <typename Block>
  SCORIA_INLINE void add_group(const Block& block, unsigned group, const Group* x) {
    constexpr int kHalves = Block::kByHalves ? 2 : 1;
    SCORIA_UNROLL
    for (int half = 0; half < kHalves; ++half) {
      Ints dots[kTokens][kPanelVectors];
      find_dots<kQuads / kHalves>(block, group, half * kQuads / kHalves, x, dots);
      SCORIA_UNROLL
      for (int t = 0; t < kTokens; ++t) {
        const Group& own = x[t * kBlockGroups];
        SCORIA_UNROLL
        for (int v = 0; v < kPanelVectors; ++v) {
          const Factors factors = block.factors(group, v);
          sums[t][v] =
              multiply_add(scaled(dots[t][v], own), half == 0 ? factors.scale : factors.second_scale, sums[t][v]);
          sums[t][v] = half == 0 ? multiply_add(factors.minimum, splat(own.minus_sum), sums[t][v])
                                 : multiply_add(factors.first_gap, splat(own.minus_half), sums[t][v]);
        }
      }
    }
  }

  template <int kCount, typename Block>
  SCORIA_INLINE static void find_dots(const Block& block, unsigned group, int first_quad, const Group* x,
                                      Ints (&dots)[kTokens][kPanelVectors]) {
    constexpr int kRun = std::min(run_for(Block::kCodeBits), kCount);
    constexpr int kSteps = passes_for(Block::kCodeBits) * kCount;
    Ints running[kTokens][kPanelVectors];
    SCORIA_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const int pass = step / kCount;
      const int quad = first_quad + step % kCount;
      Ints codes[kPanelVectors];
      SCORIA_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) codes[v] = block.codes(group, v, pass, quad);
      SCORIA_UNROLL
      for (int t = 0; t < kTokens; ++t) {
        const Ints four = Ints{} + load<std::int32_t>(&x[t * kBlockGroups].codes[4 * quad]);
        SCORIA_UNROLL
        for (int v = 0; v < kPanelVectors; ++v) {
          if (step == 0) dots[t][v] = Ints{} + kMagicBits;
          if constexpr (kShortSums) {
            running[t][v] = add_dots(step % kRun == 0 ? Ints{} : running[t][v], codes[v], four);
            if (step % kRun == kRun - 1) dots[t][v] += widen_dots(running[t][v], pass == 0 ? 1 : 16);
          } else {
            dots[t][v] = add_dots(dots[t][v], codes[v], four);
          }
        }
      }
    }
  }

  SCORIA_INLINE void start(const float* from, std::int64_t stride, bool from_zero) {
    SCORIA_UNROLL
    for (int t = 0; t < kTokens; ++t) {
      SCORIA_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) sums[t][v] = from_zero ? Floats{} : load(from + t * stride + v * kLanes);
    }
  }

  SCORIA_INLINE void finish(float* to, std::int64_t stride) const {
    SCORIA_UNROLL
    for (int t = 0; t < kTokens; ++t) {
      SCORIA_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) store(sums[t][v], to + t * stride + v * kLanes);
    }
  }
};

// For one or two tokens, memory sets the speed: codes go from there to registers, and are asked for well ahead.
template <typename Stored, int kTokens>
void stream_panels(const Panels& weights, const GroupRows& x, const Matrix& out) {
  constexpr std::int64_t kFarBytes = 8192;  // to the second-level cache, which can have more lines on their way
  constexpr std::int64_t kNearBytes = 1024;
  for (std::int64_t panel = 0; panel < weights.count; ++panel) {
    Tile<kTokens> tile;
    tile.start(nullptr, 0, true);
    for (std::int64_t first = 0; first < weights.groups; first += kBlockGroups) {
      const auto block = block_at<Stored>(weights, panel, first);
      const Group* groups = x.at(0, first);
      const auto count = static_cast<unsigned>(std::min(kBlockGroups, weights.groups - first));
      for (unsigned group = 0; group < count; ++group) {
        SCORIA_UNROLL
        for (int line = 0; line < Stored::kGroupBytes + Stored::kSuperBytes / 8; line += kCacheLine) {
          __builtin_prefetch(block.start_of(group) + kFarBytes + line, 0, 2);
          __builtin_prefetch(block.start_of(group) + kNearBytes + line);
        }
        tile.add_group(block, group, groups + group);
      }
    }
    tile.finish(out.data + panel * kPanelRows, out.cols);
  }
}

// Brings the next block into the second-level cache, a little at a time.
struct Lookahead {
  const std::byte* next;
  const std::byte* end;
  std::int64_t stride;

  SCORIA_INLINE void advance() {
    for (const std::byte* stop = std::min(next + stride, end); next < stop; next += kCacheLine) {
      __builtin_prefetch(next, 0, 2);
    }
  }
};

// One block of one panel, for some tokens.
struct BlockProduct {
  unsigned groups;
  bool is_first;  // of its row
  const Group* x;
  Matrix out;  // from the panel's first column
  Lookahead ahead;
};

template <int kTokens, typename Unpacked>
[[gnu::noinline]] void multiply_block(const Unpacked& block, BlockProduct product) {
  for (; product.out.rows >= kTokens; product.out = product.out.slice(kTokens, product.out.rows - kTokens)) {
    Tile<kTokens> tile;
    tile.start(product.out.data, product.out.cols, product.is_first);
    for (unsigned group = 0; group < product.groups; ++group) {
      product.ahead.advance();
      tile.add_group(block, group, product.x + group);
    }
    tile.finish(product.out.data, product.out.cols);
    product.x += kTokens * kBlockGroups;
  }
  if constexpr (kTokens > 1) {
    if (product.out.rows > 0) multiply_block<std::bit_floor(kTokens - 1U)>(block, product);
  }
}

template <typename Stored>
void multiply_in_tiles(const Panels& weights, const GroupRows& x, const Matrix& out) {
  constexpr std::int64_t kBlockBytes = Stored::kFormat.row_bytes(kBlockGroups) * kPanelRows;
  const std::int64_t stride = ceil_div(kBlockBytes, ceil_div<std::int64_t>(x.rows, kTileTokens) * kBlockGroups);
  UnpackedFor<Stored> block;
  for (std::int64_t first = 0; first < weights.groups; first += kBlockGroups) {
    const auto count = static_cast<unsigned>(std::min(kBlockGroups, weights.groups - first));
    for (std::int64_t panel = 0; panel < weights.count; ++panel) {
      block.fill(block_at<Stored>(weights, panel, first), count);
      const bool wraps = panel + 1 == weights.count;
      const std::byte* next = block_at<Stored>(weights, wraps ? 0 : panel + 1, wraps ? first + count : first).data;
      multiply_block<kTileTokens>(block, {.groups = count,
                                          .is_first = first == 0,
                                          .x = x.at(0, first),
                                          .out = {out.data + panel * kPanelRows, x.rows, out.cols},
                                          .ahead = {next, next + kBlockBytes, stride}});
    }
  }
}

template <std::size_t kFormat>
void multiply(const Panels& weights, const GroupRows& x, const Matrix& out) {
  using Stored = StoredBlock<kFormat>;
  if constexpr (kLanes > 1) {  // the reference need not be fast, and this doubles the time to compile it
    if (x.rows == 1) return stream_panels<Stored, 1>(weights, x, out);
    if (x.rows == 2) return stream_panels<Stored, 2>(weights, x, out);
  }
  multiply_in_tiles<Stored>(weights, x, out);
}

}  // namespace
}  // namespace scoria::cpu
