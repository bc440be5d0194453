// Describes the images of a prebuilt variant, and stores them as the plan says.
#pragma once

#include "bundle/build/images.h"

namespace cubinet::bundle {

// For those of the plan's targets that are named, in their order. Only PTX needs ptxas, which
// proves that it assembles and tells its kernels' resources. Throws Error.
std::vector<BuiltImage> take_prebuilt_images(const fleet::VariantPlan& variant,
                                             const std::vector<Target>& targets,
                                             const Ptxas& ptxas);

}  // namespace cubinet::bundle
