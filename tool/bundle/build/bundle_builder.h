// Compiles every variant of a planned bundle in one pool of jobs.
//
// A failure does not stop the other variants, so that one run shows every error and
// the next finds the rest in the cache.
#pragma once

#include <string>
#include <vector>

#include "bundle/build/variant_job.h"
#include "compile/trace.h"

namespace cubinet::bundle {

struct BuiltBundle {
  Manifest manifest;
  std::vector<std::string> fatbins;  // in the manifest's order
  std::vector<std::string> inputs;   // absolute: sources, headers and tools
  std::vector<Diagnostic> warnings;
  std::string header;
  size_t variants_cached = 0;
  compile::Trace trace;
};

// Shows progress on a terminal. Zero jobs means the default. Throws Error.
BuiltBundle build_bundle(const std::string& name, const fleet::BundlePlan& plan,
                         const BuildSettings& settings, size_t jobs);

}  // namespace cubinet::bundle
