// What `cubinet_target` and `cubinet_sources` ask of the planner.
//
// It comes as a file of `key=value` lines, because CMake cannot keep arbitrary text whole in
// a list of arguments. The modules and the tool are released together, so it has no version.
#pragma once

#include <string>
#include <vector>

#include "fleet/fleet.h"
#include "fleet/plan/plan.h"

namespace cubinet::fleet {

struct DeclaredSource {
  std::string name;
  Target requirement;
};

struct TargetRequest {
  std::string name;
  std::string nvcc;
  Fleet fleet;
  std::string origin;  // of the fleet, for messages: `fleet.toml`, `TORCH_CUDA_ARCH_LIST`
  std::string pool;    // the only one to build for, if any
  Policy policy;
  bool is_default = false;  // the fleet is only nvcc's default architecture
  bool in_project = false;  // one of many, whose warnings should read alike
  std::string output;       // `PTX`, `OPTIX` or `CUBIN`, in place of objects
  std::vector<DeclaredSource> sources;

  // The rest is known only once the whole project has been read.
  fs::path folder;                          // for generated files
  std::string flags;                        // the project's own, in any of CMake's notations
  std::vector<Target> linked_requirements;  // of sources in the libraries that it links
  std::vector<Target> replaced;  // its own CUDA_ARCHITECTURES and flags, as far as they are numbers
  bool takes_flags = false;      // the plan replaces `-gencode` flags of CMAKE_CUDA_FLAGS
  bool is_archive = false;       // a static or object library
};

TargetRequest read_request(const fs::path& path);

}  // namespace cubinet::fleet
