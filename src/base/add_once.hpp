#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

namespace scoria {

// For short lists whose order matters.
template <typename Item>
void add_once(std::vector<Item>& items, const std::type_identity_t<Item>& item) {
  if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

}  // namespace scoria
