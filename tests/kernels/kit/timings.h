// Times the reference kernels on the current device, beside their rivals and the card's ceilings.
#pragma once

#include <cubinet/reference.hpp>

namespace cubinet::checks {

// `size` is GEMM's M, N and K and attention's length, a multiple of 64. Returns whether every rival
// that ran gave the same numbers. A missed goal is printed and is no failure.
bool print_timings(const reference::Kernels& kernels, const cubinet_gpu& gpu, int size);

}  // namespace cubinet::checks
