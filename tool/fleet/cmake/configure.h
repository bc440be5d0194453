// Answers one request of `cubinet_target` or `cubinet_sources`.
//
// Standard output is CMake code that sets `plan_` variables; cmake-modules/detail/planner.cmake
// lists them. If the request names a folder, the notes' headers and the fleet for the check are
// written there, each only if it changed.
#pragma once

#include "util/files.h"

namespace cubinet::fleet {

// Throws Error.
void configure_target(const fs::path& request_file);

}  // namespace cubinet::fleet
