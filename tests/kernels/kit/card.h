// One GPU, and the running of steps on it.
#pragma once

#include <cubinet/reference.hpp>
#include <functional>

#include "gpus.h"

namespace cubinet::checks {

class Card {
 public:
  Card(kit::GpuToCheck gpu, kit::Selection& selection)
      : gpu_(std::move(gpu)), selection_(selection) {}

  // Runs `body` on this GPU if the step is selected, and prints the verdict under `label`. The body
  // returns what it saw, or throws: kit::Skipped, or anything else for a failure.
  void step(const std::string& name, const std::string& label,
            const std::function<std::string()>& body);

  const cubinet_gpu& gpu() const { return *gpu_.gpu->gpu; }
  int device() const { return gpu_.gpu->device; }
  // Tells this GPU's entries in the record from another's.
  const std::string& suffix() const { return gpu_.suffix; }
  const kit::Selection& selection() const { return selection_; }
  bool passed() const { return passed_; }

 private:
  kit::GpuToCheck gpu_;
  kit::Selection& selection_;
  bool passed_ = true;
};

// For a step's name: `sm80/compute_86`.
std::string short_name(const cubinet_choice& choice);
// For people: `gemm/sm80.cu, compute_86`.
std::string long_name(const cubinet_choice& choice);

}  // namespace cubinet::checks
