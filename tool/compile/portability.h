// Decides whether nvcc would make the same product in a checkout elsewhere.
#pragma once

#include "compile/compilation.h"
#include "toolkit/preprocessed.h"

namespace cubinet::compile {

// The folder that stands for "this checkout".
PortablePaths portable_paths_for(const CompileJob& job, const toolkit::NvccCommand& command);

// For a compile that has succeeded. `facts` are those of its preprocessed sources.
bool is_portable(const Compilation& compilation, const Graph& graph,
                 const std::vector<toolkit::PreprocessedFacts>& facts, const std::string& base);

// A prefix map matches text, so one for the checkout `/src/app` also renames `/src/app-deps/a.h`,
// which the same map in another checkout leaves alone.
bool reads_beside_base(const Reads& reads, const std::string& base);

}  // namespace cubinet::compile
