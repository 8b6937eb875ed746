#include "trust/blake3.hpp"

#include <algorithm>
#include <bit>

#include "trust/blake3_lanes.hpp"

namespace scoria::trust {
namespace {

constexpr std::size_t kChunkBytes = 1024;
constexpr std::size_t kBatchChunks = 256;  // their values fit the stack

// A block's flags.
constexpr std::uint32_t kChunkStart = 1;
constexpr std::uint32_t kChunkEnd = 2;
constexpr std::uint32_t kParent = 4;
constexpr std::uint32_t kRoot = 8;
constexpr std::uint32_t kKeyedHash = 16;
constexpr std::uint32_t kDeriveKeyContext = 32;
constexpr std::uint32_t kDeriveKeyMaterial = 64;

constexpr auto kUnkeyed = std::bit_cast<Digest>(kBlake3Iv);

}  // namespace

Blake3::Blake3() : Blake3(kUnkeyed, 0) {}

Blake3 Blake3::keyed(const Digest& key) {
  return {key, kKeyedHash};
}

Blake3 Blake3::for_context(std::string_view context) {
  return {Blake3(kUnkeyed, kDeriveKeyContext)(context), kDeriveKeyMaterial};
}

Digest Blake3::operator()(std::span<const std::byte> bytes) const {
  return subtree(bytes, 0, true);
}

// The left child of a node has a power of two of chunks, and at least half. Joining neighbours level by level, with an
// odd one moving up as it is, gives the same tree.
Digest Blake3::subtree(std::span<const std::byte> bytes, std::uint64_t first_chunk, bool is_root) const {
  std::size_t count = std::max<std::size_t>(1, (bytes.size() + kChunkBytes - 1) / kChunkBytes);
  if (count > kBatchChunks) {
    const std::size_t left = std::bit_floor(count - 1);
    std::array children{subtree(bytes.first(left * kChunkBytes), first_chunk, false),
                        subtree(bytes.subspan(left * kChunkBytes), first_chunk + left, false)};
    join_pairs(children.data(), 1, is_root);
    return children.front();
  }
  std::array<Digest, kBatchChunks> values;
  hash_chunks(bytes, first_chunk, is_root && count == 1, values.data());
  for (; count > 1; count = (count + 1) / 2) {
    join_pairs(values.data(), count / 2, is_root && count == 2);
    if (count % 2 == 1) values[count / 2] = values[count - 1];
  }
  return values.front();
}

void Blake3::hash_chunks(std::span<const std::byte> bytes, std::uint64_t first_chunk, bool is_root,
                         Digest* values) const {
  const std::size_t whole = bytes.size() / kChunkBytes;
  Messages chunks{.bytes = bytes.data(),
                  .count = whole,
                  .length = kChunkBytes,
                  .counter = first_chunk,
                  .counter_step = 1,
                  .flags = mode_,
                  .first_flags = kChunkStart,
                  .last_flags = kChunkEnd | (is_root ? kRoot : 0U)};
  compress(chunks, key_, values);

  const std::span<const std::byte> rest = bytes.subspan(whole * kChunkBytes);
  if (rest.empty() && whole > 0) return;
  std::array<std::byte, kChunkBytes> padded{};
  std::ranges::copy(rest, padded.begin());
  chunks.bytes = padded.data();
  chunks.count = 1;
  chunks.length = rest.size();
  chunks.counter += whole;
  compress(chunks, key_, values + whole);
}

void Blake3::join_pairs(Digest* values, std::size_t pairs, bool is_root) const {
  const std::uint32_t flags = mode_ | kParent | (is_root ? kRoot : 0U);
  compress({.bytes = values->data(), .count = pairs, .length = kBlockBytes, .flags = flags}, key_, values);
}

}  // namespace scoria::trust
