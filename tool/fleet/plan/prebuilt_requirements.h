// Gives a prebuilt variant the `requires` that its file implies, or checks the declared one.
//
// The loader ranks variants by their requirement, and takes the GPUs that meet none for those that
// an optional module leaves out. It never checks a requirement before it loads an image, so a
// variant may keep only the images that stay within it.
#pragma once

#include "fleet/plan/bundle_config.h"

namespace cubinet::fleet {

// Whether every GPU that runs the target meets the requirement.
bool stays_within(const Target& target, const Target& requirement);

// Throws Error if the variant declares a requirement that leaves the file no image.
void check_declared_requirement(const VariantConfig& variant);

// For each prebuilt variant that declares none.
void imply_requirements(ModuleConfig& module);

}  // namespace cubinet::fleet
