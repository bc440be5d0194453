// Writes a bundle's typed header: for each kernel, functions that a host compiler checks.
//
// Its shape is a promise, specified in docs/typed-launch.md. Its bytes depend on the
// kernels' signatures alone: no path, line or target is in it, so that editing a body or
// moving the checkout recompiles no caller.
#pragma once

#include "bundle/typed/matched_kernels.h"
#include "util/diagnostic.h"

namespace cubinet::bundle {

// `name` is the embedded bundle's. Adds a note if a parsed kernel has to be left out.
std::string make_typed_header(const std::string& name, const std::vector<ScannedModule>& modules,
                              std::vector<Diagnostic>& diagnostics);

}  // namespace cubinet::bundle
