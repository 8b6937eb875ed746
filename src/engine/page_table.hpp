#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/math.hpp"
#include "engine/page_allocator.hpp"
#include "graph/step.hpp"

namespace scoria {

constexpr int pages_for(int positions) {
  return static_cast<int>(ceil_div<std::int64_t>(positions, kPageTokens));
}

// The first position of the page that holds `position`.
constexpr int page_start(int position) {
  return position / kPageTokens * kPageTokens;
}

// The pages of one sequence. They hold the positions [begin(), end()); earlier ones have left the window.
class PageTable {
 public:
  explicit PageTable(int context) { pages_.reserve(static_cast<std::size_t>(pages_for(context))); }

  std::span<const std::int32_t> entries() const { return pages_; }
  int held() const { return static_cast<int>(pages_.size() - dropped_); }
  int begin() const { return static_cast<int>(dropped_) * kPageTokens; }
  int end() const { return static_cast<int>(pages_.size()) * kPageTokens; }

  void grow(PageAllocator& allocator) { pages_.push_back(allocator.take()); }

  // Whether another sequence holds the page of `position` too.
  bool is_shared(int position, const PageAllocator& allocator) const {
    return position >= begin() && position < end() && allocator.is_shared(pages_[position / kPageTokens]);
  }

  // Of an empty table: shares the pages in which `other` holds [from, to), as far as it does.
  void borrow(const PageTable& other, int from, int to, PageAllocator& allocator) {
    if (other.pages_.empty()) return;
    pages_.assign(other.pages_.begin(), other.pages_.begin() + pages_for(to));
    dropped_ = std::max<std::size_t>(other.dropped_, from / kPageTokens);
    for (const std::int32_t page : entries().subspan(dropped_)) allocator.share(page);
  }

  // The page's entry stays, so that positions keep their places.
  void drop_oldest(PageAllocator& allocator) { allocator.give_back(pages_[dropped_++]); }

  // Keeps what holds the positions below `positions`, which is 0 or above begin().
  void truncate(int positions, PageAllocator& allocator) {
    for (; std::ssize(pages_) > pages_for(positions); pages_.pop_back()) {
      if (pages_.size() > dropped_) allocator.give_back(pages_.back());
    }
    if (pages_.empty()) dropped_ = 0;
  }

 private:
  std::vector<std::int32_t> pages_;
  std::size_t dropped_ = 0;
};

}  // namespace scoria
