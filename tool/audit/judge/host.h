// Finds what keeps a file from running on a pool whatever its kernels are: the CPU, the driver that
// its CUDA libraries need, those libraries themselves, and an image's own requirements.
#pragma once

#include <string>
#include <vector>

#include "audit/read/inventory.h"
#include "core/verdict.h"
#include "fleet/fleet.h"

namespace cubinet::audit {

struct HostObstacle {
  Code code = code::internal;
  Verdict verdict = Verdict::fails;  // or unknown
  std::string clause;                // "it is built for x86-64"
  std::vector<std::string> notes;
  std::string help;           // for the driver, the wording knows better
  Version cuda;               // that the driver must have, if that is the obstacle
  bool lacks_add_on = false;  // a library such as cuDNN is nowhere on the system

  bool operator==(const HostObstacle&) const = default;
};

// `device` is the pool's as the file finds it. With an empty `cpu`, any will do.
std::vector<HostObstacle> find_host_obstacles(const FoundFile& file, const Inventory& inventory,
                                              const fleet::Pool& pool, const Device& device,
                                              const std::string& cpu);

// "`libcudart.so.12` of nvidia-cuda-runtime-cu12 12.8.90"
std::string name_provider(const FoundFile& provider);

}  // namespace cubinet::audit
