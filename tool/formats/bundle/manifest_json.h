// The inverse of core's parse_manifest, kept here because the runtime only reads.
#pragma once

#include <string>

#include "core/manifest.h"

namespace cubinet::formats {

// Compact, with keys in a fixed order. Adds each image's least driver and CUDA level, for
// readers that do not have the compatibility rule. Invalid UTF-8 becomes U+FFFD.
std::string manifest_json(const Manifest& manifest);

}  // namespace cubinet::formats
