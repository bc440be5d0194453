// Finds a CUDA toolkit and asks it what it can do.
//
// The targets come from nvcc's own help, so a toolkit newer than this release
// works. Every build starts here, so the probes are few and run side by side.
#pragma once

#include "core/compat.h"
#include "util/files.h"
#include "util/process.h"

namespace cubinet::toolkit {

struct Toolkit {
  fs::path nvcc;  // absolute; what to run, which may be a wrapper
  fs::path bin;   // holds the real nvcc, ptxas and fatbinary
  Version version;
  std::string full_version;     // `13.0.88`
  Version ptx;                  // the `.version` that it writes
  std::vector<Target> targets;  // cubin targets, suffixed ones too, in order
  bool has_compress_mode = false;

  // For a target of any kind.
  bool supports(const Target& target) const;
  ImageTraits traits(const Target& target, Compression compression) const;
  // For nvcc. zstd needs has_compress_mode.
  Arguments compression_flags(Compression compression) const;
};

// Takes the first of: `nvcc`, CUDACXX, PATH, CUDA_HOME, CUDA_PATH, `system_toolkit` and pip's.
// One of the first two that does not work is an error, never a reason to try the next.
Toolkit find_toolkit(const std::optional<fs::path>& nvcc = std::nullopt,
                     const fs::path& system_toolkit = "/usr/local/cuda");

}  // namespace cubinet::toolkit
