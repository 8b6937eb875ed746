#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <scoria/error.hpp>
#include <string>

#include "graph/step.hpp"

namespace scoria {

// What a device has left for the KV cache, once all else is in place.
struct CacheRoom {
  std::int64_t bytes = 0;            // negative if all else is too much already
  PerPool<std::int64_t> page_bytes;  // of all layers together
  PerPool<std::int64_t> most_pages{std::numeric_limits<int>::max(), std::numeric_limits<int>::max()};  // in a buffer

  // A pool that is used at all takes a page at least.
  std::int64_t bytes_for(const PerPool<int>& pages) const {
    return std::max(pages.whole, 1) * page_bytes.whole + std::max(pages.window, 1) * page_bytes.window;
  }

  bool holds(const PerPool<int>& pages) const {
    return bytes_for(pages) <= bytes && pages.whole <= most_pages.whole && pages.window <= most_pages.window;
  }
};

// A model does not fit a device. The message gives the cause; the remedy is for the catcher, who chose the sizes.
class Shortage : public Error {
 public:
  Shortage(const std::string& cause, const CacheRoom& room) : Error(ErrorKind::out_of_memory, cause), room_(room) {}

  const CacheRoom& room() const { return room_; }

 private:
  CacheRoom room_;
};

}  // namespace scoria
