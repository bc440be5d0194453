// Joins the emulator to the simulated driver. A launch that the driver accepts is matched with the
// manifest, by what the driver saw, and that variant's source then runs on the host.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "emulator.h"

namespace cubinet::test {

struct EmulatedGpu {
  // Replaces the simulated machine with one GPU of compute capability `sm`.
  explicit EmulatedGpu(int sm);
  // Serves the machine that is there.
  EmulatedGpu();
  ~EmulatedGpu();
  EmulatedGpu(const EmulatedGpu&) = delete;
  EmulatedGpu& operator=(const EmulatedGpu&) = delete;

  emulator::Schedule schedule;
  std::filesystem::path substitute;  // a library to run in place of the variant's own
  bool logs_launches = false;        // to standard error

  // Of the last launch.
  std::string source;
  std::string target;
  emulator::Report report;
};

}  // namespace cubinet::test
