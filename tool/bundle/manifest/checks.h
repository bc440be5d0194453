// What can be checked only once the kernels are known. These read the manifest alone, so
// `merge` runs them as `build` does.
#pragma once

#include <vector>

#include "core/manifest.h"
#include "fleet/plan/bundle_plan.h"

namespace cubinet::bundle {

// Gives each kernel its declared launch needs. Returns errors for needs that contradict
// the kernel's own attributes.
std::vector<Diagnostic> apply_launch_needs(Variant& variant, const fleet::VariantConfig& config);

// The same for the declared types of parameters.
std::vector<Diagnostic> apply_declared_types(Variant& variant, const fleet::VariantConfig& config);

// Returns errors for the names that match no kernel of any image.
std::vector<Diagnostic> check_named_kernels(const Variant& variant,
                                            const std::vector<std::string>& names,
                                            const std::string& location);

// Asks the loader's own question for every pool and kernel, and compares each kernel's
// parameters across images. Returns errors and warnings.
std::vector<Diagnostic> check_module(const Module& module, const std::vector<PlannedPool>& pools);

}  // namespace cubinet::bundle
