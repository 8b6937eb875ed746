#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace scoria::cpu {

// Zeroed bytes that start on a page. The system provides the pages only as they are first written.
class Buffer {
 public:
  // Huge pages make streaming faster, but come whole.
  enum class Pages : std::uint8_t { small, huge };

  Buffer() = default;
  Buffer(std::size_t bytes, std::string_view purpose, Pages pages = Pages::small);

  std::byte* data() const { return data_.get(); }
  std::size_t bytes() const { return data_ ? data_.get_deleter().bytes : 0; }
  std::span<std::byte> all() const { return {data(), bytes()}; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Unmap> data_;
};

}  // namespace scoria::cpu
