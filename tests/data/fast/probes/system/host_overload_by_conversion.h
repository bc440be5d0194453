#pragma once

namespace lib {
struct Options;
constexpr int pick(int, const Options*) { return 1; }
constexpr int pick(long, const void*) { return 2; }
}  // namespace lib
