// Linked into a program, this runs its reference kernels on the emulator, on the simulated GPUs
// that the environment describes, and logs each launch.
#include "emulated_gpu.h"

namespace {

[[gnu::constructor]] void install() {
  static cubinet::test::EmulatedGpu gpu;
  gpu.logs_launches = true;
}

}  // namespace
