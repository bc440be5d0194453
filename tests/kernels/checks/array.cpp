#include "checks/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "numbers.h"

namespace cubinet::checks {
namespace {

constexpr unsigned char poison = 0xff;

// To the host a TF32 is the FP32 that it is stored as.
Type stored(Type type) { return type == Type::tf32 ? Type::f32 : type; }

}  // namespace

void cuda(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

DeviceMemory allocate(std::size_t bytes) {
  void* address = nullptr;
  cuda(cudaMalloc(&address, std::max<std::size_t>(bytes, 1)));
  return {address, cudaFree};
}

DeviceMemory copy_to_device(const void* from, std::size_t bytes) {
  DeviceMemory memory = allocate(bytes);
  cuda(cudaMemcpy(memory.get(), from, bytes, cudaMemcpyHostToDevice));
  return memory;
}

const char* name_of(Type type) {
  constexpr const char* names[] = {"f32", "tf32", "f16", "bf16", "e4m3"};
  return names[static_cast<int>(type)];
}

double roundoff(Type type) {
  constexpr int significant_bits[] = {24, 11, 11, 8, 4};
  return std::ldexp(1, -significant_bits[static_cast<int>(type)]);
}

Array::Array(Type type, int64_t count, int shift)
    : type_(stored(type)), shift_(shift), bytes_(position(count), poison) {}

void Array::set(int64_t index, double value) {
  const std::uint32_t bits = emulator::encode(type_, static_cast<float>(value));
  std::memcpy(&bytes_.at(position(index)), &bits, size_of(type_));
}

void Array::randomize(int64_t first, int64_t count, double magnitude) {
  static std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::uniform_real_distribution<double> values(-magnitude, magnitude);
  for (int64_t i = 0; i < count; ++i) set(first + i, values(random));
}

double Array::operator[](int64_t index) const {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &bytes_.at(position(index)), size_of(type_));
  return emulator::decode(type_, bits);
}

void* Array::upload() {
  device_ = copy_to_device(bytes_.data(), bytes_.size());
  return static_cast<char*>(device_.get()) + position(0);
}

void Array::download() {
  cuda(cudaDeviceSynchronize());
  cuda(cudaMemcpy(bytes_.data(), device_.get(), bytes_.size(), cudaMemcpyDeviceToHost));
}

void Array::expect(int64_t index, double expected, double tolerance) {
  const double found = (*this)[index];
  const bool is_close =
      found == expected || (std::isfinite(expected) && std::abs(found - expected) <= tolerance);
  if (!is_close && difference_.empty())
    difference_ = "[" + std::to_string(index) + "] is " + std::to_string(found) + ", not " +
                  std::to_string(expected);
  std::memset(&bytes_[position(index)], poison, size_of(type_));
}

std::string Array::verdict(const std::string& name) const {
  if (!difference_.empty()) return name + difference_;
  const bool is_untouched =
      std::ranges::all_of(bytes_, [](unsigned char b) { return b == poison; });
  return is_untouched ? "" : name + " was written between its elements";
}

}  // namespace cubinet::checks
