// Values at any alignment.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <type_traits>

namespace scoria {

static_assert(std::endian::native == std::endian::little, "Model files are little-endian, and are used in place.");

template <typename T>
  requires std::is_trivially_copyable_v<T>
T load_bytes(const std::byte* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <typename T>
  requires std::is_trivially_copyable_v<T>
void store_bytes(const T& value, std::byte* destination) {
  std::memcpy(destination, &value, sizeof value);
}

}  // namespace scoria
