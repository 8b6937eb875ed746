#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace scoria {

// Hands out the numbers of the KV cache's pages. A page that several sequences hold is free once the last has let go.
class PageAllocator {
 public:
  explicit PageAllocator(int pages) : free_(static_cast<std::size_t>(pages)), holders_(free_.size()) {
    std::iota(free_.rbegin(), free_.rend(), 0);
  }

  int available() const { return static_cast<int>(free_.size()); }
  bool is_shared(std::int32_t page) const { return holders_[page] > 1; }

  // One must be available.
  std::int32_t take() {
    const std::int32_t page = free_.back();
    free_.pop_back();
    holders_[page] = 1;
    return page;
  }

  void share(std::int32_t page) { ++holders_[page]; }

  void give_back(std::int32_t page) {
    if (--holders_[page] == 0) free_.push_back(page);
  }

 private:
  std::vector<std::int32_t> free_;
  std::vector<int> holders_;  // by page
};

}  // namespace scoria
