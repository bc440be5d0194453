// Decides whether nvcc would make the same product in a checkout elsewhere.
#pragma once

#include "compile/compilation.h"
#include "toolkit/preprocessed.h"

namespace cubinet::compile {

// Hides the folder that stands for "this checkout", and the job's temporary folders.
PortablePaths portable_paths_for(const CompileJob& job, const toolkit::NvccCommand& command);

// For a compile that has succeeded. `facts` are those of its preprocessed sources.
bool is_portable(const Compilation& compilation, const Graph& graph,
                 const std::vector<toolkit::PreprocessedFacts>& facts, const std::string& base);

// Whether a string in the code holds the text, as through `__FILE__` or `-D`.
bool has_in_strings(const std::vector<toolkit::PreprocessedFacts>& facts, std::string_view text);

// A prefix map matches text, so one for the checkout `/src/app` also renames `/src/app-deps/a.h`,
// which the same map in another checkout leaves alone.
bool reads_beside_base(const Reads& reads, const std::string& base);

}  // namespace cubinet::compile
