#pragma once

namespace other {
struct word {};
}  // namespace other
namespace lib {
using word = unsigned;
template <class T>
struct Traits {
  static constexpr int lanes = 1;
};
template <>
struct Traits<word> {
  static constexpr int lanes = 2;
};
}  // namespace lib
