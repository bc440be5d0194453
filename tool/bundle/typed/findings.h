// What a module's sources show and its images cannot: where a kernel's signature or layout
// parts ways, and which guard leaves a pool with a kernel that does nothing.
//
// Only kernels that both compilers saw, with parameters of the same sizes, are judged.
#pragma once

#include "bundle/typed/matched_kernels.h"
#include "util/diagnostic.h"

namespace cubinet::bundle {

// Warnings. The sources were parsed in `directory`.
std::vector<Diagnostic> check_sources(const ScannedModule& scanned,
                                      const std::vector<PlannedPool>& pools,
                                      const fs::path& directory);

}  // namespace cubinet::bundle
