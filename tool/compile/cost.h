#pragma once

namespace cubinet::compile {

// In seconds of CPU time.
struct Cost {
  double total = 0;  // what a result took to make, whenever that was
  double saved = 0;  // the part of it that an earlier command paid

  Cost& operator+=(const Cost& other) {
    total += other.total;
    saved += other.saved;
    return *this;
  }
};

}  // namespace cubinet::compile
