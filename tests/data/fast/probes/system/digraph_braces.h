#pragma once

template <class T>
struct Size {
  static constexpr int bytes = 1;
};
// clang-format off
struct Unused <% int a; %>;
template <> struct Size<int> <% static constexpr int bytes = 2; %>;
// clang-format on
