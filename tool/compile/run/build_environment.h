// The variables through which `cubinet run` gives a build its toolkit, its targets and the cache.
#pragma once

#include "toolkit/toolkit.h"
#include "util/diagnostic.h"

namespace cubinet::compile {

// Other commands prefer PATH to CUDA_HOME. Here a variable wins, because a build that reads it
// must not get another toolkit than it would have had. Adds a warning if they disagree.
toolkit::Toolkit toolkit_for_build(const std::string& given, std::vector<Diagnostic>& remarks);

// There are no targets if there is no fleet. Adds a note for each setting that it replaces.
Environment build_environment(const fs::path& shadow_toolkit, const fs::path& launcher,
                              const std::vector<Target>& targets, std::vector<Diagnostic>& remarks);

}  // namespace cubinet::compile
