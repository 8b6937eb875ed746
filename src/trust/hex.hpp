// Bytes as they stand in JSON.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace scoria::trust {

using Bytes = std::vector<std::byte>;

std::string to_hex(std::span<const std::byte> bytes);

// Takes lower case alone, so that bytes have one spelling.
std::optional<Bytes> from_hex(std::string_view text);

// Nothing unless it has the size of `Array`.
template <typename Array>
std::optional<Array> array_from_hex(std::string_view text) {
  Array array{};
  const std::optional<Bytes> bytes = text.size() == 2 * array.size() ? from_hex(text) : std::nullopt;
  if (!bytes) return std::nullopt;
  std::ranges::copy(*bytes, array.begin());
  return array;
}

}  // namespace scoria::trust
