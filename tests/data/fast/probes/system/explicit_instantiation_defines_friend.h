#pragma once

namespace lib {
struct Key {
  friend constexpr auto unlock(Key);
};
template <int N>
struct Setter {
  friend constexpr auto unlock(Key) { return N; }
};
template struct Setter<3>;
}  // namespace lib
