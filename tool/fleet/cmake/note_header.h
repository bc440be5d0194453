// Writes the header that puts a declaration (core/declaration.h) into a CUDA object.
//
// nvcc is told to include it first. It is empty in the device passes, so device code and its
// cache entries do not depend on it.
#pragma once

#include <string>

#include "core/manifest.h"

namespace cubinet::fleet {

// `own_link`: the target makes any device link of the object itself.
std::string note_header(const Manifest& manifest, bool own_link);

}  // namespace cubinet::fleet
