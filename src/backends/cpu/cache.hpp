#pragma once

#include <span>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/token_place.hpp"

namespace scoria::cpu {

// The keys or the values of a layer, laid out as kernels/layouts.hpp says.
class Cache {
 public:
  Cache(const Value& value, CacheType type, std::byte* data = nullptr)
      : data_(data), type_(type), cols_(value.cols), pool_(value.pool), keys_(holds_keys(value.cache_index)) {}

  CacheType type() const { return type_; }
  std::int64_t cols() const { return cols_; }
  std::size_t page_bytes() const { return ceil_div<std::size_t>(cols_, kStripCols) * strip_bytes(type_); }

  // The one that holds a column, at a position of a span's sequence.
  std::byte* strip(const Span& span, std::int32_t position, std::int64_t col) const {
    return data_ + span.pages[pool_][position / kPageTokens] * page_bytes() + col / kStripCols * strip_bytes(type_);
  }

  // `first_col` starts a strip.
  void store(const Kernels& kernels, const TokenPlace& place, std::int64_t first_col, std::span<const float> x) const {
    kernels.store_in_cache(x,
                           {type_, keys_, strip(*place.span, place.position, first_col), place.position % kPageTokens});
  }

 private:
  std::byte* data_;
  CacheType type_;
  std::int64_t cols_;
  Pool pool_;
  bool keys_;
};

}  // namespace scoria::cpu
