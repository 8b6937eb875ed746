#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "trust/identity.hpp"

namespace scoria::trust {

// Lays values end to end, to be hashed or signed. A text comes with its length, so the bytes can be read in one way.
struct Encoder {
  std::string bytes;

  void add_bytes(std::span<const std::byte> raw) {
    bytes.append(reinterpret_cast<const char*>(raw.data()), raw.size());
  }
  void add_number(std::uint64_t number) { add_bytes(std::as_bytes(std::span(&number, 1))); }  // little-endian

  void add_text(std::string_view text) {
    add_number(text.size());
    bytes += text;
  }

  void add_part(const HashedPart& part) {
    add_text(part.name);
    add_number(part.size);
    add_bytes(part.hash);
  }
};

}  // namespace scoria::trust
