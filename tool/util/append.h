// What C++20's vectors lack.
#pragma once

#include <functional>
#include <vector>

namespace cubinet::inline util {

// C++23's append_range.
template <typename Item, typename Range = std::vector<Item>>
void append(std::vector<Item>& items, const Range& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// What the function, or the member, gives for each item.
template <typename Range, typename Function>
auto transformed(const Range& items, Function function) {
  std::vector<std::decay_t<std::invoke_result_t<Function, decltype(*items.begin())>>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace cubinet::inline util
