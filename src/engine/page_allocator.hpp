#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace scoria {

// Hands out the numbers of the KV cache's pages.
class PageAllocator {
 public:
  explicit PageAllocator(int pages) : free_(static_cast<std::size_t>(pages)) {
    std::iota(free_.rbegin(), free_.rend(), 0);
  }

  int available() const { return static_cast<int>(free_.size()); }

  // One must be available.
  std::int32_t take() {
    const std::int32_t page = free_.back();
    free_.pop_back();
    return page;
  }

  void give_back(std::int32_t page) { free_.push_back(page); }

 private:
  std::vector<std::int32_t> free_;
};

}  // namespace scoria
