// The parts of the inventory that are about a file's surroundings and not its device code: where it
// is, whose it is, and what its host code needs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/read/cuda_libraries.h"
#include "core/target.h"

namespace cubinet::audit {

// Where a running program would see a file.
struct Location {
  std::string root;   // names a folder, an archive, or the merged layers of an image
  std::string path;   // from that root
  std::string image;  // the root of the container image around the file, if any
};

struct Package {
  enum class Source {
    installed,  // somebody else's release
    cached,     // an installer's copy of one
    local,      // installed from a local path
    only,       // the input has no other package
    packed,     // a wheel, or a conda or Debian package, that is not installed
  };

  std::string name;
  std::string version;
  Source source = Source::installed;

  bool is_own() const { return source > Source::cached; }
  std::string label() const { return version.empty() ? name : name + ' ' + version; }
};

struct NeededLibrary {
  enum class State {
    on_search_path,
    elsewhere,    // in the inputs, where it serves only if something else has loaded it
    outside,      // not in the inputs, so the machine must have it
    missing,      // not in the inputs, which are a whole system
    other_major,  // the inputs have the library, but only in other major versions
    too_old,      // it is there, and lacks symbols
  };

  std::string name;
  CudaLibrary library;
  // Those that the file takes from it. Once it is resolved, only those that it lacks.
  std::vector<std::string> symbols;

  State state = State::outside;
  std::optional<size_t> provider;  // among the inventory's files; for `other_major`, one of those
};

struct HostNeeds {
  bool is_windows = false;
  bool is_executable = false;
  std::string soname;
  std::vector<NeededLibrary> libraries;  // only CUDA's
  std::string rpath;
  std::string runpath;
  int static_runtime = 0;  // its major version, if one is linked in
  int opened_nvrtc = 0;    // the major version of the only NVRTC that it names for dlopen
  std::string compiler;  // with which it makes kernels at run time: `NVRTC`, `nvJitLink` or `LLVM`

  // If the file is itself a CUDA library:
  std::optional<CudaLibrary> provides;
  std::vector<std::string> exports;  // sorted

  // Once the libraries are resolved: the newest major version of CUDA that the file brings into a
  // process, and how, as a clause.
  int cuda_major = 0;
  std::string cuda_evidence;
  bool is_on_whole_system = false;  // one with its own dynamic linker

  bool uses_cuda() const {
    return !libraries.empty() || static_runtime != 0 || !compiler.empty() || provides;
  }
};

// The `libcuda` that an image brings for hosts with an older driver.
struct CompatDriver {
  std::string path;
  int branch = 0;
  Version cuda;
  std::vector<int> host_branches;  // those that it lists; older ones list none
};

struct ImageSettings {
  std::map<std::string, std::string> environment;
  std::optional<CompatDriver> compat;

  std::string variable(const std::string& name) const {
    const auto found = environment.find(name);
    return found == environment.end() ? "" : found->second;
  }
};

}  // namespace cubinet::audit
