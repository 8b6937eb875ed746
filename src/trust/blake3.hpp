#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace scoria::trust {

using Digest = std::array<std::byte, 32>;

// BLAKE3 with 32 bytes of output, in one of its three modes. Threads may share one.
class Blake3 {
 public:
  Blake3();
  static Blake3 keyed(const Digest& key);
  // The mode that derives keys. Hashes under different contexts have nothing to do with each other.
  static Blake3 for_context(std::string_view context);

  Digest operator()(std::span<const std::byte> bytes) const;
  Digest operator()(std::string_view text) const { return (*this)(std::as_bytes(std::span(text))); }

 private:
  Blake3(const Digest& key, std::uint32_t mode) : key_(key), mode_(mode) {}

  Digest subtree(std::span<const std::byte> bytes, std::uint64_t first_chunk, bool is_root) const;
  void hash_chunks(std::span<const std::byte> bytes, std::uint64_t first_chunk, bool is_root, Digest* values) const;
  void join_pairs(Digest* values, std::size_t pairs, bool is_root) const;

  Digest key_;
  std::uint32_t mode_;  // a flag of every block
};

}  // namespace scoria::trust
