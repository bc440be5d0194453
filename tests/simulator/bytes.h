// Bounds-checked reads from an image. Whatever points outside it is a damaged image.
#pragma once

#include <cstring>
#include <string_view>

#include "failure.h"

namespace cubinet::sim {

inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset, CUDA_ERROR_INVALID_IMAGE);
  return bytes.substr(offset, size);
}

template <typename T>
T read(std::string_view bytes, std::uint64_t offset) {
  T value;
  slice(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace cubinet::sim
