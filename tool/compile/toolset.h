// The files behind a plan's stages, by whose bytes those stages are cached.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compile/cache/snapshot.h"
#include "compile/job.h"
#include "toolkit/host_probe.h"

namespace cubinet::compile {

struct Toolset {
  std::vector<std::string> files;           // of every stage, and nvcc's own
  std::map<toolkit::Tool, Digest> digests;  // of the files behind each kind of stage
  // The tools that a wrapper stands in for, with its name. Their stages must always run.
  std::map<toolkit::Tool, std::string> wrapped;
  toolkit::HostProbe host;
  bool host_is_gcc = false;  // and nothing unknown takes part

  bool changed_since(FileTime time) const;
  // What the preprocessor depends on when it opens these files.
  Reads reads_of(std::vector<std::string> sources) const;
};

// Throws NotUnderstood for a host compiler that does not answer as GCC and Clang do.
Toolset identify_tools(const CompileJob& job, const toolkit::StagePlan& plan, const Site& site);

}  // namespace cubinet::compile
