// The form in which kernels read a quantized type. Files scatter a group's bits over its block; here each group of
// 32 weights is one string of bytes: its codes, then its fields (scales, signs, indexes into a grid). What 8 groups
// share is their `super`. Nothing is rounded, and nothing grows by more than a few bits.
//
// Codes are cut by the binary digits of their width, so 5 bits are a part of 4 and a part of 1, low bits first. A part
// of B bits takes B words, and has quad q (weights 4q to 4q + 3) in word q % B, at bit q / B * B of each byte.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace scoria {

inline constexpr std::size_t kSuperGroups = 8;
inline constexpr std::size_t kMaxGroupBytes = 40;

// A quad's bytes are kept in the order 0, 2, 1, 3, so that one mask picks two neighbours into the halves of a word.
constexpr std::uint32_t in_quad_order(std::uint32_t bytes) {
  // With masks alone, GCC would make this a byte reversal, which it cannot vectorize.
  const std::uint32_t difference = (bytes ^ bytes >> 8) & 0xFF00U;
  return bytes ^ difference ^ difference << 8;
}

// A code book. Each entry is `width` signed values.
struct Grid {
  std::span<const std::int8_t> values;
  std::size_t width = 0;
};

struct PackedGroups {
  std::array<std::byte, kSuperGroups * kMaxGroupBytes> strings;  // back to back
  std::uint32_t super;
};

// For kernels that know nothing of a type: a weight is scale * (code - 128) - minimum.
struct WideGroup {
  std::array<std::uint8_t, 32> codes;  // in column order
  std::array<float, 2> scale;          // of each half
  std::array<float, 2> minimum;
};

struct Packing {
  std::size_t group_bytes;
  std::size_t super_bytes;  // 0, 2 or 4
  int code_bits;            // 0 if the values come from `grid`
  int zero;                 // the code of the value 0
  Grid grid;

  // Takes whole blocks, of at most kSuperGroups groups in all, at any alignment.
  void (*pack)(const std::byte* blocks, std::size_t groups, PackedGroups& out);
  void (*widen)(const std::byte* blocks, std::span<WideGroup> out);  // takes whole blocks
};

}  // namespace scoria
