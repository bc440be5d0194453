// Operands of tens of millions of elements. Array would take seconds to fill each one, and every
// timing is a process of its own.
#pragma once

#include "checks/array.h"

namespace cubinet::checks {

// Random numbers that repeat, with a prime period so that no two rows or tiles are alike. They must
// be random: a GPU draws less power on constants, and runs faster.
class RandomInput {
 public:
  RandomInput(Type type, int64_t count, unsigned seed);

  const void* data() const { return device_.get(); }
  double operator[](int64_t index) const { return values_[index % period]; }

 private:
  static constexpr int64_t period = 200'003;  // far from any multiple of a tile's rows

  std::vector<float> values_;
  DeviceMemory device_;
};

// It starts as NaNs, so that what a kernel leaves unwritten shows.
class Output {
 public:
  Output(Type type, int64_t count);

  void* data() const { return device_.get(); }
  std::vector<float> download() const;

 private:
  Type type_;
  int64_t count_;
  DeviceMemory device_;
};

}  // namespace cubinet::checks
