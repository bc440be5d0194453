#include "kit/large_arrays.h"

#include <algorithm>
#include <cstring>

#include "numbers.h"

namespace cubinet::checks {
namespace {

void fill(void* device, size_t size, const std::vector<char>& pattern) {
  for (size_t at = 0; at < size; at += pattern.size())
    cuda(cudaMemcpy(static_cast<char*>(device) + at, pattern.data(),
                    std::min(pattern.size(), size - at), cudaMemcpyHostToDevice));
}

}  // namespace

RandomInput::RandomInput(Type type, int64_t count, unsigned seed)
    : values_(std::min(count, period)), device_(allocate(count * size_of(type))) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<char> bytes(values_.size() * size_of(type));
  for (size_t i = 0; i < values_.size(); ++i) {
    const std::uint32_t bits = emulator::encode(type, uniform(random));
    std::memcpy(&bytes[i * size_of(type)], &bits, size_of(type));
    values_[i] = emulator::decode(type, bits);
  }
  fill(device_.get(), count * size_of(type), bytes);
}

Output::Output(Type type, int64_t count)
    : type_(type), count_(count), device_(allocate(count * size_of(type))) {
  fill(device_.get(), count * size_of(type), std::vector<char>(1 << 20, '\xff'));
}

std::vector<float> Output::download() const {
  cuda(cudaDeviceSynchronize());
  std::vector<float> values(count_);
  if (type_ == Type::f32) {
    cuda(cudaMemcpy(values.data(), data(), count_ * sizeof(float), cudaMemcpyDeviceToHost));
    return values;
  }
  std::vector<std::uint16_t> halves(count_);
  cuda(cudaMemcpy(halves.data(), data(), count_ * sizeof halves[0], cudaMemcpyDeviceToHost));
  std::vector<float> decoded(1 << 16);
  for (std::uint32_t bits = 0; bits < decoded.size(); ++bits)
    decoded[bits] = emulator::decode(type_, bits);
  std::ranges::transform(halves, values.begin(), [&](auto bits) { return decoded[bits]; });
  return values;
}

}  // namespace cubinet::checks
