// Which of a machine's GPUs get steps.
#pragma once

#include <cubinet/cubinet.hpp>
#include <set>

#include "selection.h"

namespace cubinet::kit {

struct GpuToCheck {
  const cubinet_ranked_gpu* gpu;
  std::string suffix;  // of its steps' names: empty for the best GPU, and `/gpu2` for another
};

// The runner gets one GPU of each kind, since eight alike would take eight times as long to say the
// same. A program that is run by hand checks them all.
inline std::vector<GpuToCheck> gpus_to_check(const Bundle& bundle, const Selection& selection) {
  std::vector<GpuToCheck> gpus;
  std::set<std::pair<int, std::string>> kinds;
  for (const cubinet_ranked_gpu* ranked : bundle.ranked_gpus()) {
    const bool is_new = kinds.emplace(ranked->gpu->sm, ranked->gpu->name).second;
    if (is_new || !selection.is_listing())
      gpus.push_back({ranked, gpus.empty() ? "" : "/gpu" + std::to_string(ranked->device)});
  }
  return gpus;
}

}  // namespace cubinet::kit
