// Asks the host compiler what it would run and where it would look. Nothing else asks it.
//
// `gcc` is only a driver. It can stay the same while cc1plus, a specs file or a shared library
// changes, and Clang looks for the newest GCC's headers each time that it starts. `-###` prints
// the commands that come of all this, and `-v` the search path.
#pragma once

#include <optional>

#include "toolkit/dryrun.h"
#include "util/hash.h"
#include "util/portable_paths.h"

namespace cubinet::toolkit {

struct InstalledCompiler {
  fs::path path;
  std::string family;  // `gcc` or `clang`; empty if it does not run, or is neither
  int major = 0;
  std::optional<std::vector<std::string>> search_path;  // with the folders that are missing
};

// Preprocesses an empty file with this compiler and its flags, and reads the macros and `-v`.
InstalledCompiler identify_host_compiler(Arguments command, const Environment& environment = {},
                                         const fs::path& directory = {});

struct HostProbe {
  std::string driver;               // as nvcc runs it
  std::vector<std::string> files;   // programs, their libraries, and specs files
  std::vector<std::string> absent;  // files that GCC would use if they appeared
  std::vector<std::string> search_path;
  Arguments flags;  // of the compiler proper, with those that scripts and specs files add

  // The `-###` command, and the digest of its answer.
  Arguments question;
  Digest answer;
  // False for GCC itself, whose answer only `files` and `absent` can change.
  bool must_be_asked_again = true;

  bool is_gcc = false;
  // Set if a wrapper or a plugin takes part, whose effect cannot be known.
  std::string unknown_part;
};

// Throws NotUnderstood for a compiler that does not answer as GCC and Clang do.
HostProbe probe_host_compiler(const NvccCall& call, const StagePlan& plan,
                              const PortablePaths& paths);

// The digest of today's answer to a probe's question. Throws Error if it cannot be run.
Digest ask_again(const Arguments& question, const NvccCall& call, const PortablePaths& paths);

}  // namespace cubinet::toolkit
