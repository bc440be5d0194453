// Numbers in device memory, with a copy on the host. Whatever is not set is poison: all ones,
// which is a NaN in every format. The allocation ends with the last element.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <cubinet/reference/problems.hpp>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace cubinet::checks {

using reference::Type;
using std::int64_t;

// Throws std::runtime_error.
void cuda(cudaError_t error);

using DeviceMemory = std::unique_ptr<void, cudaError_t (*)(void*)>;
DeviceMemory allocate(std::size_t bytes);
DeviceMemory copy_to_device(const void* from, std::size_t bytes);

const char* name_of(Type type);

// The greatest relative error of rounding to `type`.
double roundoff(Type type);

class Array {
 public:
  // `shift` elements of poison come first, to spoil the alignment.
  Array(Type type, int64_t count, int shift = 0);

  void set(int64_t index, double value);
  void randomize(int64_t first, int64_t count, double magnitude = 1);
  double operator[](int64_t index) const;

  // Returns the device address of element zero.
  void* upload();
  void download();

  // Compares an element, and then counts it as accounted for.
  void expect(int64_t index, double expected, double tolerance);
  // The first difference, or the first write outside what was compared. Empty if there is neither.
  std::string verdict(const std::string& name) const;

 private:
  std::size_t position(int64_t index) const { return (index + shift_) * size_of(type_); }

  Type type_;
  int shift_;
  std::vector<unsigned char> bytes_;
  DeviceMemory device_{nullptr, cudaFree};
  std::string difference_;
};

}  // namespace cubinet::checks
