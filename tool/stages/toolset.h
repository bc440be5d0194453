// The programs behind a plan's stages, and where the preprocessor looks for headers.
//
// `gcc` is only a driver, and can stay the same while cc1plus changes. So the host
// compiler is asked what it runs, in the same call that gives its search path.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cache/file_identity.h"
#include "nvcc/stage_plan.h"

namespace cubinet {

struct Toolset {
  std::vector<std::string> files;  // of every stage, and nvcc's own
  std::map<Tool, Digest> digests;  // of the files behind each kind of stage
  std::vector<std::string> search_path;
  bool host_is_gcc = false;

  bool changed_since(FileTime time) const;
};

// Throws NotUnderstood for a host compiler that does not answer as GCC and Clang do.
Toolset identify_tools(const CompileJob& job, const StagePlan& plan, Store& store);

}  // namespace cubinet
