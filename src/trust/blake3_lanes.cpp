// GCC would reorder the sums in mix(), and so lengthen its chain of dependent instructions.
#ifndef __clang__
#pragma GCC optimize("no-tree-reassoc")
#endif

#include "trust/blake3_lanes.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"

// Vectors of unknown size cannot be kept in arrays, and the other targets that are left out would gain nothing.
// Those that came after AVX3 are its lower bits.
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#define HWY_TARGET_INCLUDE "trust/blake3_lanes.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace scoria::trust::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::uint32_t, 16> kWords;
constexpr std::size_t kLanes = hn::MaxLanes(kWords);
constexpr std::size_t kRounds = 7;
constexpr std::size_t kPrefetchBytes = 256;  // the processor's own prefetcher loses track of so many streams

using Words = hn::Vec<decltype(kWords)>;  // the same word of every message
using Sources = std::array<const std::byte*, kLanes>;

// [round][place]: which word of the block is mixed in.
constexpr auto kSchedule = [] {
  constexpr std::array kPermutation{2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
  std::array<std::array<int, 16>, kRounds> rounds{};
  for (int place = 0; place < 16; ++place) rounds[0][place] = place;
  for (std::size_t round = 1; round < kRounds; ++round) {
    for (int place = 0; place < 16; ++place) rounds[round][place] = rounds[round - 1][kPermutation[place]];
  }
  return rounds;
}();

// Before AVX-512, a shuffle of bytes is the quickest rotation.
template <int kBits>
HWY_INLINE Words rotate(Words words) {
  if constexpr (HWY_TARGET == HWY_AVX2 && kBits % 8 == 0) {
    constexpr std::uint32_t kOrder = std::rotr(0x03020100U, kBits);
    const Words order =
        hn::Dup128VecFromValues(kWords, kOrder, kOrder + 0x04040404, kOrder + 0x08080808, kOrder + 0x0C0C0C0C);
    return hn::TableLookupBytes(words, order);
  } else {
    return hn::RotateRight<kBits>(words);
  }
}

HWY_INLINE void mix(Words& a, Words& b, Words& c, Words& d, Words first, Words second) {
  a = a + first + b;
  d = rotate<16>(d ^ a);
  c = c + d;
  b = rotate<12>(b ^ c);
  a = a + second + b;
  d = rotate<8>(d ^ a);
  c = c + d;
  b = rotate<7>(b ^ c);
}

// The state is a 4 x 4 matrix: its columns are mixed, then its diagonals.
template <std::size_t kRound>
HWY_INLINE void mix_round(Words* v, const Words* block) {
  constexpr const std::array<int, 16>& kAt = kSchedule[kRound];
  mix(v[0], v[4], v[8], v[12], block[kAt[0]], block[kAt[1]]);
  mix(v[1], v[5], v[9], v[13], block[kAt[2]], block[kAt[3]]);
  mix(v[2], v[6], v[10], v[14], block[kAt[4]], block[kAt[5]]);
  mix(v[3], v[7], v[11], v[15], block[kAt[6]], block[kAt[7]]);
  mix(v[0], v[5], v[10], v[15], block[kAt[8]], block[kAt[9]]);
  mix(v[1], v[6], v[11], v[12], block[kAt[10]], block[kAt[11]]);
  mix(v[2], v[7], v[8], v[13], block[kAt[12]], block[kAt[13]]);
  mix(v[3], v[4], v[9], v[14], block[kAt[14]], block[kAt[15]]);
  if constexpr (kRound + 1 < kRounds) mix_round<kRound + 1>(v, block);
}

// Four words from every fourth source.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const std::byte* const* sources, std::size_t offset) {
  if constexpr (hn::MaxLanes(Tag{}) == 4) {
    const hn::Repartition<std::uint8_t, Tag> bytes;
    return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(*sources + offset)));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, sources + hn::MaxLanes(half), offset), load_quads(half, sources, offset));
  }
}

// Transposes the blocks at `offset`, four words of four sources at a time.
HWY_INLINE void load_block(const Sources& sources, std::size_t offset, Words* block) {
  const hn::Repartition<std::uint64_t, decltype(kWords)> pairs;
  for (std::size_t word = 0; word < 16; word += 4) {
    const std::size_t at = offset + 4 * word;
    const Words a = load_quads(kWords, sources.data(), at);
    const Words b = load_quads(kWords, sources.data() + 1, at);
    const Words c = load_quads(kWords, sources.data() + 2, at);
    const Words d = load_quads(kWords, sources.data() + 3, at);
    const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(kWords, a, b));
    const auto cd_low = hn::BitCast(pairs, hn::InterleaveLower(kWords, c, d));
    const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(kWords, a, b));
    const auto cd_high = hn::BitCast(pairs, hn::InterleaveUpper(kWords, c, d));
    block[word] = hn::BitCast(kWords, hn::InterleaveLower(pairs, ab_low, cd_low));
    block[word + 1] = hn::BitCast(kWords, hn::InterleaveUpper(pairs, ab_low, cd_low));
    block[word + 2] = hn::BitCast(kWords, hn::InterleaveLower(pairs, ab_high, cd_high));
    block[word + 3] = hn::BitCast(kWords, hn::InterleaveUpper(pairs, ab_high, cd_high));
  }
}

// One message a lane, from `first` on. Lanes that are left over repeat the last.
void compress_group(const Messages& messages, std::size_t first, const Digest& key, Digest* values) {
  Sources sources{};
  std::array<std::uint32_t, kLanes> counters_low{};
  std::array<std::uint32_t, kLanes> counters_high{};
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const std::size_t message = std::min(first + lane, messages.count - 1);
    const std::uint64_t counter = messages.counter + message * messages.counter_step;
    sources[lane] = messages.bytes + message * messages.length;
    counters_low[lane] = static_cast<std::uint32_t>(counter);
    counters_high[lane] = static_cast<std::uint32_t>(counter >> 32U);
  }

  std::array<Words, 16> state{};
  for (std::size_t word = 0; word < 8; ++word) state[word] = hn::Set(kWords, load_bytes<std::uint32_t>(&key[4 * word]));
  for (std::size_t offset = 0; offset == 0 || offset < messages.length; offset += kBlockBytes) {
    const std::size_t left = messages.length - offset;
    const std::uint32_t flags =
        messages.flags | (offset == 0 ? messages.first_flags : 0) | (left <= kBlockBytes ? messages.last_flags : 0);
    std::array<Words, 16> block;
    load_block(sources, offset, block.data());
    const std::size_t ahead = offset + kPrefetchBytes + (left > kPrefetchBytes ? 0 : (kLanes - 1) * messages.length);
    if (left > kPrefetchBytes || (messages.length > kPrefetchBytes && first + 2 * kLanes <= messages.count)) {
      for (const std::byte* source : sources) hwy::Prefetch(source + ahead);
    }

    for (std::size_t word = 0; word < 4; ++word) state[8 + word] = hn::Set(kWords, kBlake3Iv[word]);
    state[12] = hn::LoadU(kWords, counters_low.data());
    state[13] = hn::LoadU(kWords, counters_high.data());
    state[14] = hn::Set(kWords, static_cast<std::uint32_t>(std::min(left, kBlockBytes)));
    state[15] = hn::Set(kWords, flags);
    mix_round<0>(state.data(), block.data());
    for (std::size_t word = 0; word < 8; ++word) state[word] = state[word] ^ state[word + 8];
  }

  for (std::size_t word = 0; word < 8; ++word) {
    std::array<std::uint32_t, kLanes> lanes{};
    hn::StoreU(state[word], kWords, lanes.data());
    for (std::size_t lane = 0; lane < std::min(kLanes, messages.count - first); ++lane) {
      store_bytes(lanes[lane], &values[first + lane][4 * word]);
    }
  }
}

void compress_all(const Messages& messages, const Digest& key, Digest* values) {
  for (std::size_t first = 0; first < messages.count; first += kLanes) compress_group(messages, first, key, values);
}

}  // namespace
}  // namespace scoria::trust::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scoria::trust {

HWY_EXPORT(compress_all);

void compress(const Messages& messages, const Digest& key, Digest* values) {
  HWY_DYNAMIC_DISPATCH(compress_all)(messages, key, values);
}

}  // namespace scoria::trust
#endif
