// Turns the fatbin that nvcc makes for a variant into one fatbin for each target,
// described from its own bytes.
#pragma once

#include <string>
#include <vector>

#include "bundle/build/ptxas.h"
#include "core/manifest.h"
#include "fleet/plan/bundle_plan.h"

namespace cubinet::bundle {

struct BuiltImage {
  Image image;
  std::string fatbin;
};

// In the order of the plan's targets. PTX that nvcc did not assemble is assembled here, and
// lowered if the plan says so. Throws Error if that fails, or if the images are not those planned.
std::vector<BuiltImage> split_into_images(std::string_view fatbin,
                                          const fleet::VariantPlan& variant, const Ptxas& ptxas);

// What to do about a compiler's complaint that a target lacks a feature; or nothing.
std::vector<std::string> advice_on(std::string_view compiler_output);

}  // namespace cubinet::bundle
