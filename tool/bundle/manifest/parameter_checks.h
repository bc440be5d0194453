// The host passes the same arguments whichever image is chosen, so the images must agree on them.
#pragma once

#include <vector>

#include "core/manifest.h"
#include "util/diagnostic.h"

namespace cubinet::bundle {

// Other sizes or another symbol are an error, and other types a warning.
std::vector<Diagnostic> compare_parameters(const Module& module);

}  // namespace cubinet::bundle
