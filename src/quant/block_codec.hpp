// What follows from a type's decoder (block.hpp): its weights in f32, and its Packing.
#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <type_traits>

#include "base/bytes.hpp"
#include "quant/block.hpp"

namespace scoria::blocks {

// The copy cannot alias any output, so loops over it vectorize.
template <typename Block>
void load_block(const std::byte* bytes, Block& block) {
  block.unpack(load_bytes<typename Block::Stored>(bytes));
}

// Wherever there is a minimum the product is exact in f32, so fusing it changes no bit.
template <int kZero, typename Code>
void scale_group(const Code* __restrict codes, const Scaling& scaling, float* __restrict out) {
  for (std::size_t half = 0; half < 2; ++half) {
    const float scale = scaling.scale[half];
    const float minimum = scaling.minimum[half];
#pragma GCC unroll 1  // GCC would unroll it first, and then fail to vectorize it
    for (std::size_t i = half * kHalfGroup; i < (half + 1) * kHalfGroup; ++i) {
      out[i] = scale * static_cast<float>(codes[i] - kZero) - minimum;
    }
  }
}

template <typename Block>
[[gnu::flatten]] void decode(const std::byte* bytes, std::span<float> weights) {
  Block block;
  for (std::size_t first = 0; first < weights.size(); first += Block::kGroups * kGroup) {
    load_block(bytes, block);
    bytes += sizeof(typename Block::Stored);
    for (std::size_t group = 0; group < Block::kGroups; ++group) {
      float* const out = &weights[first + group * kGroup];
      if constexpr (Block::kCodeBits == 0) {
        scale_group<0>(block.values(group).data(), block.scaling(group), out);
      } else {
        scale_group<Block::kZero>(&block.codes[group * kGroup], block.scaling(group), out);
      }
    }
  }
}

// Writes bits kFirst to kEnd of a group's codes, as packing.hpp lays them out.
template <unsigned kFirst, unsigned kEnd>
void pack_codes(const std::uint8_t* __restrict codes, std::byte* __restrict out) {
  constexpr unsigned kBits = std::bit_floor(kEnd - kFirst);
  constexpr std::uint32_t kMask = ((1U << kBits) - 1) * 0x01010101U;
#pragma GCC unroll 1  // as above
  for (std::size_t i = 0; i < kBits; ++i) {
    std::uint32_t word = 0;
    for (std::size_t first = 0; first < kGroup / 4; first += kBits) {
      std::uint32_t quad = 0;
      std::memcpy(&quad, codes + 4 * (first + i), sizeof quad);
      word |= (quad >> kFirst & kMask) << first;
    }
    store_bytes(in_quad_order(word), out + 4 * i);
  }
  if constexpr (kFirst + kBits < kEnd) pack_codes<kFirst + kBits, kEnd>(codes, out + 4 * kBits);
}

template <typename T>
inline constexpr std::size_t kSizeOf = std::is_empty_v<T> ? 0 : sizeof(T);

template <typename Block>
struct Packer {
  using Fields = typename decltype(Block::fields)::value_type;
  static constexpr std::size_t kCodeBytes = Block::kCodeBits * kGroup / 8;
  static constexpr std::size_t kGroupBytes = kCodeBytes + kSizeOf<Fields>;
  static constexpr std::size_t kSuperBytes = kSizeOf<decltype(Block::super)>;
  static_assert(kGroupBytes <= kMaxGroupBytes && kSuperGroups % Block::kGroups == 0);
  static_assert(kSuperBytes == 0 || (Block::kGroups == kSuperGroups && (kSuperBytes == 2 || kSuperBytes == 4)));

  [[gnu::flatten]] static void pack(const std::byte* bytes, std::size_t groups, PackedGroups& out) {
    Block block;
    for (std::size_t first = 0; first < groups; first += Block::kGroups, bytes += sizeof(typename Block::Stored)) {
      load_block(bytes, block);
      for (std::size_t group = 0; group < Block::kGroups; ++group) {
        std::byte* const string = &out.strings[(first + group) * kGroupBytes];
        if constexpr (kCodeBytes > 0) pack_codes<0, Block::kCodeBits>(&block.codes[group * kGroup], string);
        if constexpr (kSizeOf<Fields> > 0) store_bytes(block.fields[group], string + kCodeBytes);
      }
      if constexpr (kSuperBytes > 0) std::memcpy(&out.super, &block.super, kSuperBytes);
    }
  }

  static void widen(const std::byte* bytes, std::span<WideGroup> out) {
    Block block;
    for (std::size_t first = 0; first < out.size(); first += Block::kGroups, bytes += sizeof(typename Block::Stored)) {
      load_block(bytes, block);
#pragma GCC unroll 1
      for (std::size_t group = 0; group < Block::kGroups; ++group) {
        Bytes<kGroup> codes;
        if constexpr (kCodeBytes == 0) {
          codes = std::bit_cast<Bytes<kGroup>>(block.values(group));
        } else {
          std::memcpy(codes.data(), &block.codes[group * kGroup], kGroup);
        }
        for (std::uint8_t& code : codes) code += kCodeBytes == 0 ? 128 : 128 - Block::kZero;
        const Scaling scaling = block.scaling(group);
        out[first + group] = {.codes = codes, .scale = scaling.scale, .minimum = scaling.minimum};
      }
    }
  }

  static constexpr Packing kPacking{kGroupBytes, kSuperBytes, Block::kCodeBits, Block::kZero, Block::kGrid,
                                    pack,        widen};
};

}  // namespace scoria::blocks
