#pragma once

constexpr int factor = 2;
namespace lib {
struct Tuning {
  static constexpr int depth() { return factor * 2; }
};
}  // namespace lib
