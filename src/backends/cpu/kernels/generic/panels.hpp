// The two forms in which products read quantized weights. Both give, for a group and a vector of rows, its codes a quad
// at a time and its factors.
#pragma once

#include "backends/cpu/kernels/generic/vectors.hpp"

namespace scoria::cpu {
namespace {

inline constexpr int kPanelRows = kPanelVectors * kLanes;
inline constexpr int kQuads = kGroupWeights / 4;

// Products of whole bytes would overflow short sums, so there such codes are taken a nibble at a time.
constexpr int passes_for(int code_bits) {
  return kShortSums && code_bits == 8 ? 2 : 1;
}

struct Factors {
  Floats scale;    // of the first half
  Floats minimum;  // of the second half
  Floats second_scale;
  Floats first_gap;  // what the first half's minimum has more
};

SCORIA_INLINE Factors alike(Floats scale, Floats minimum) {
  return {scale, minimum, scale, Floats{}};
}

// Bits kFirst to kEnd of a quad's codes, from the words that start at `words`.
template <int kFirst, int kEnd>
SCORIA_INLINE Words read_bits(const std::byte* words, int quad) {
  constexpr int kBits = std::bit_floor(unsigned{kEnd - kFirst});
  constexpr std::uint32_t kMask = (((1U << kBits) - 1) << kFirst) * 0x01010101U;
  const auto word = load<Words>(words + quad % kBits * 4 * kPanelRows);
  const int shift = quad / kBits * kBits - kFirst;
  const Words bits = (shift >= 0 ? word >> shift : word << -shift) & kMask;
  if constexpr (kFirst + kBits == kEnd) {
    return bits;
  } else {
    return bits | read_bits<kFirst + kBits, kEnd>(words + kBits * 4 * kPanelRows, quad);
  }
}

// A block of a panel, as it is stored.
template <std::size_t kIndex>
struct StoredBlock {
  static constexpr PanelFormat kFormat = kPanelFormats[kIndex];
  static constexpr int kCodeBits = kFormat.code_bits;
  static constexpr bool kByHalves = kFormat.by_halves();
  static constexpr int kGroupBytes = kFormat.group_bytes() * kPanelRows;
  static constexpr int kSuperBytes = kFormat.super_bytes() * kPanelRows;
  static constexpr int kFlip = kSignedCodes && kCodeBits == 8 ? 128 : 0;  // what codes lose when read as signed
  static constexpr float kZero = kFormat.zero - kFlip;

  const std::byte* data;
  const std::uint8_t* levels;

  SCORIA_INLINE const std::byte* super_of(unsigned group) const {
    return data + group / kSuperGroups * (kSuperBytes + kSuperGroups * kGroupBytes);
  }

  SCORIA_INLINE const std::byte* start_of(unsigned group) const {
    return data + group * std::size_t{kGroupBytes} + (group / kSuperGroups + 1) * kSuperBytes;
  }

  SCORIA_INLINE Words whole_codes(unsigned group, int vector, int quad) const {
    const Words bytes = read_bits<0, kFormat.stored_bits>(start_of(group) + vector * sizeof(Words), quad);
    return kCodeBits > kFormat.stored_bits ? Words(look_up(levels, Ints(bytes))) : bytes;
  }

  SCORIA_INLINE Ints codes(unsigned group, int vector, int pass, int quad) const {
    Words bytes = whole_codes(group, vector, quad) ^ kFlip * 0x01010101U;
    if constexpr (passes_for(kCodeBits) == 2) bytes = bytes >> (4 * pass) & 0x0F0F0F0FU;
    return Ints(bytes);
  }

  SCORIA_INLINE Factors factors(unsigned group, int vector) const {
    constexpr Fields kFields = kFormat.fields;
    constexpr int kWidth = kFields == Fields::floats ? 4 : std::min(kFormat.field_bytes(), 2);
    const std::byte* field = start_of(group) + 4 * kFormat.stored_bits * kPanelRows + vector * kLanes * kWidth;
    const std::byte* units = super_of(group) + vector * kLanes * 2;
    constexpr int kNext = kWidth * kPanelRows;

    if constexpr (kFields == Fields::half) {
      return centred(load_f16(field));
    } else if constexpr (kFields == Fields::half_and_offset) {
      return alike(load_f16(field), -load_f16(field + kNext));
    } else if constexpr (kFields == Fields::multiples) {
      const Ints both = load_u16(field);
      return alike(load_f16(units) * to_floats(both & 255), load_f16(units + kNext) * to_floats(both >> 8));
    } else if constexpr (kFields == Fields::signed_halves) {
      const auto both = Words(load_u16(field));
      const Floats unit = load_f16(units);
      return centred(unit * to_floats(Ints(both << 24) >> 24), unit * to_floats(Ints(both << 16) >> 24));
    } else if constexpr (kFields == Fields::nibble_halves) {
      const Ints all = load_u16(field);
      const Floats unit = load_f16(units);
      const Floats lowering = load_f16(units + kNext);
      return {.scale = unit * to_floats(all & 15),
              .minimum = lowering * to_floats(all >> 12),
              .second_scale = unit * to_floats(all >> 8 & 15),
              .first_gap = lowering * to_floats((all >> 4 & 15) - (all >> 12))};
    } else if constexpr (kFields == Fields::multiple) {
      return centred(load_f16(units) * to_floats(load_i8(field)));
    } else if constexpr (kFields == Fields::exponent) {
      const Ints exponent = load_i8(field) & 255;
      return centred(Floats(exponent < 2 ? (exponent + 1) << 21 : (exponent - 1) << 23));  // two are subnormal
    } else {
      Factors all = centred(load(field), load(field + kNext));
      all.minimum += load(field + 3 * kNext);
      all.first_gap += load(field + 2 * kNext) - load(field + 3 * kNext);
      return all;
    }
  }

  SCORIA_INLINE static Factors centred(Floats scale) { return alike(scale, scale * kZero); }

  SCORIA_INLINE static Factors centred(Floats first, Floats second) {
    return {.scale = first, .minimum = second * kZero, .second_scale = second, .first_gap = (first - second) * kZero};
  }
};

template <typename Stored>
SCORIA_INLINE Stored block_at(const Panels& weights, std::int64_t panel, std::int64_t first_group) {
  const std::int64_t row_bytes = Stored::kFormat.row_bytes(weights.groups);
  return {weights.data + (panel * row_bytes + Stored::kFormat.row_bytes(first_group)) * kPanelRows,
          weights.levels.data()};
}

// No product here has more bits than an f32, so there is one rounding at most, as in the type's own decoder.
template <typename Stored>
void decode_row(const Panels& weights, int row, float* out) {
  const auto block = block_at<Stored>(weights, 0, 0);
  const int vector = row / kLanes;
  const int lane = row % kLanes;
  for (unsigned group = 0; group < weights.groups; ++group) {
    const Factors factors = block.factors(group, vector);
#pragma GCC unroll 1
    for (int quad = 0; quad < kQuads; ++quad) {
      const bool is_first = quad < kQuads / 2;
      const float scale = (is_first ? factors.scale : factors.second_scale)[lane];
      const float minimum = factors.minimum[lane] + (is_first ? factors.first_gap[lane] : 0);
      const std::uint32_t codes = block.whole_codes(group, vector, quad)[lane];
      for (int bit = 0; bit < 32; bit += 8) {
        *out++ = scale * static_cast<float>(static_cast<int>(codes >> bit & 255) - Stored::kFlip) - minimum;
      }
    }
  }
}

// A block with a byte for each code and its factors in f32, so that many tokens share the work of unpacking. Formats
// that take the same arithmetic have the same one, and so share their kernels.
template <int kBits, bool kHalves>
struct UnpackedBlock {
  static constexpr int kCodeBits = kBits;
  static constexpr bool kByHalves = kHalves;
  static constexpr int kPasses = passes_for(kBits);

  struct UnpackedGroup {
    Ints codes[kPasses][kQuads][kPanelVectors];
    Floats factors[kHalves ? 4 : 2][kPanelVectors];
  };
  alignas(kCacheLine) UnpackedGroup groups[kBlockGroups];

  template <typename Stored>
  SCORIA_INLINE void fill(const Stored stored, unsigned count) {
    for (unsigned group = 0; group < count; ++group) {
      UnpackedGroup& out = groups[group];
      SCORIA_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        SCORIA_UNROLL
        for (int step = 0; step < kPasses * kQuads; ++step) {
          out.codes[step / kQuads][step % kQuads][v] = stored.codes(group, v, step / kQuads, step % kQuads);
        }
        const Factors all = stored.factors(group, v);
        out.factors[0][v] = all.scale;
        out.factors[1][v] = all.minimum;
        if constexpr (kHalves) {
          out.factors[2][v] = all.second_scale;
          out.factors[3][v] = all.first_gap;
        }
      }
    }
  }

  SCORIA_INLINE Ints codes(unsigned group, int vector, int pass, int quad) const {
    return groups[group].codes[pass][quad][vector];
  }

  SCORIA_INLINE Factors factors(unsigned group, int v) const {
    const auto& all = groups[group].factors;
    if constexpr (kHalves) return {all[0][v], all[1][v], all[2][v], all[3][v]};
    return alike(all[0][v], all[1][v]);
  }
};

template <typename Stored>
using UnpackedFor = UnpackedBlock<kShortSums ? std::max(Stored::kCodeBits, 4) : 8, Stored::kByHalves>;

}  // namespace
}  // namespace scoria::cpu
