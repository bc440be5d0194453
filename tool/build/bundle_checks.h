// What can be checked only once the kernels are known.
#pragma once

#include <vector>

#include "core/manifest.h"
#include "plan/bundle_plan.h"

namespace cubinet {

// Gives each kernel its declared launch needs. Returns errors for a name that matches
// no kernel, and for needs that contradict the kernel's own attributes.
std::vector<Diagnostic> apply_launch_needs(Variant& variant, const VariantConfig& config);

// Asks the loader's own question for every pool and kernel, and compares each kernel's
// parameters across images. Returns errors and warnings.
std::vector<Diagnostic> check_module(const Module& module, const std::vector<PlannedPool>& pools);

}  // namespace cubinet
