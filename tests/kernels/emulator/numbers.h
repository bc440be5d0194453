// The kernels' number formats, from their definitions.
#pragma once

#include <cstdint>
#include <cubinet/reference/problems.hpp>

namespace cubinet::emulator {

// TF32 is read as the tensor cores read it, without its last 13 bits.
float decode(reference::Type type, std::uint32_t bits);

// To the nearest, and ties to even. TF32 is stored as FP32.
std::uint32_t encode(reference::Type type, float value);

}  // namespace cubinet::emulator
