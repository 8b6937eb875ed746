#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"

namespace scoria {

// Reads a binary header from front to back, and throws where it would pass the end.
class ByteReader {
 public:
  // `origin` is the file's quoted path.
  ByteReader(std::span<const std::byte> bytes, std::string origin) : bytes_(bytes), origin_(std::move(origin)) {}

  const std::string& origin() const { return origin_; }
  std::size_t position() const { return position_; }
  std::span<const std::byte> rest() const { return bytes_.subspan(position_); }

  // Throws unless `count` items of `size` bytes are left, within kMaxHeaderBytes. Call it before allocating or looping
  // for a count that the file gives.
  void expect(std::uint64_t count, std::size_t size) const;

  std::span<const std::byte> take(std::uint64_t count, std::size_t size = 1);
  std::string_view take_text(std::uint64_t size);

  template <typename T>
  T read() {
    return load_bytes<T>(take(sizeof(T)).data());
  }

  // A 64-bit length, then that many bytes.
  std::string_view read_string() { return take_text(read<std::uint64_t>()); }
  // The same for a key or a tensor, which may have kMaxNameBytes.
  std::string_view read_name();

 private:
  std::span<const std::byte> bytes_;
  std::string origin_;
  std::size_t position_ = 0;
};

}  // namespace scoria
