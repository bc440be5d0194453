// Sees through the scripts that only pass their arguments on to a compiler.
//
//   #!/bin/sh
//   export CPATH="/site/include:$CPATH"
//   exec /opt/cuda/bin/nvcc -lineinfo "$@"
//
// A dry run cannot show what a wrapper exports, nor what it does once the compiler has ended.
// So a script is read instead, in a small part of the shell's language: assignments, `set -eu`
// and one command, which `env` may start. Its whole effect is then known. Any other wrapper must
// be run itself.
#pragma once

#include "util/process.h"

namespace cubinet::toolkit {

struct Unwrapped {
  fs::path program;  // not a script, but it may yet be a compiled wrapper
  Arguments arguments;
  Environment environment;           // added to ours
  std::vector<std::string> scripts;  // that were passed on the way
  bool passes_launcher = false;      // our own, which changes nothing that a compiler does
};

// Follows a call through any scripts and our launcher. Nothing if one of them does more than can be
// known.
std::optional<Unwrapped> unwrap(Unwrapped call);

bool is_script(const fs::path& program);
// Whether this is nvcc or one of its tools, rather than a wrapper. It may read the whole file.
bool is_nvidias_own(const fs::path& program);
// Under any name. It reads only a program that lies in a toolkit and is named otherwise.
bool is_nvcc(const fs::path& program);

}  // namespace cubinet::toolkit
