#pragma once

#include <vector>

namespace cubinet::inline util {

// C++23's append_range.
template <typename Item, typename Range = std::vector<Item>>
void append(std::vector<Item>& items, const Range& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace cubinet::inline util
