// What graphs and back ends agree on about the KV cache.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "graph/backend.hpp"

namespace scoria {

// A layer has two caches. These give their Value::cache_index.
constexpr int keys_index(int layer) {
  return 2 * layer;
}

constexpr int values_index(int layer) {
  return 2 * layer + 1;
}

constexpr bool holds_keys(int cache_index) {
  return cache_index == keys_index(cache_index / 2);
}

enum class CacheType : std::uint8_t { f32, f16, q8 };

inline constexpr std::array<std::string_view, 3> kCacheTypeNames{"f32", "f16", "q8"};

constexpr std::string_view name_of(CacheType type) {
  return kCacheTypeNames.at(static_cast<std::size_t>(type));
}

constexpr CacheType cache_type_for(Precision precision, const CacheShape& cache) {
  if (precision == Precision::exact) return CacheType::f32;
  return cache.int8 ? CacheType::q8 : CacheType::f16;
}

}  // namespace scoria
