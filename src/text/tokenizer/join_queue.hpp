#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <vector>

namespace scoria {

// The joins that wait in a long word: the cheapest first, and of those the leftmost.
//
// Joins of one cost are made from left to right, so those that they give rise to nearly always arrive in order. Lists
// then do in constant time what one heap would do with a cache miss at each level.
class JoinQueue {
 public:
  struct Entry {
    float cost;
    std::uint32_t position;
  };

  bool empty() const { return by_cost_.empty(); }

  void push(Entry entry) {
    Positions& positions = by_cost_[entry.cost];
    if (positions.in_order.empty() || positions.in_order.back() <= entry.position) {
      positions.in_order.push(entry.position);
    } else {
      positions.late.push(entry.position);
    }
  }

  Entry pop() {
    auto& [cost, positions] = *by_cost_.begin();
    Entry entry{.cost = cost, .position = positions.in_order.front()};
    if (!positions.late.empty() && positions.late.top() < entry.position) {
      entry.position = positions.late.top();
      positions.late.pop();
    } else {
      positions.in_order.pop();
      if (positions.in_order.empty()) by_cost_.erase(by_cost_.begin());
    }
    return entry;
  }

 private:
  struct Positions {
    std::queue<std::uint32_t> in_order;  // never empty: its last is beyond all that are late
    std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> late;
  };

  std::map<float, Positions> by_cost_;
};

}  // namespace scoria
