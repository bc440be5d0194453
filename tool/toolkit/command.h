// Reads an nvcc command line far enough to look it up in the cache.
//
// What the options mean is left to nvcc, whose plan is checked in its turn. Here
// they are only sorted: known to be harmless, naming an output, or not understood.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "toolkit/not_understood.h"
#include "toolkit/nvcc_options.h"

namespace cubinet::toolkit {

// One run of nvcc.
struct NvccCall {
  fs::path nvcc;            // absolute, unless `directory` is our own
  Arguments arguments;      // after the program's name
  fs::path directory;       // absolute
  Environment environment;  // added to ours, as by a wrapper of nvcc
  // Takes `$` and backquotes in arguments as text, where nvcc lets a shell expand them.
  bool literal_arguments = false;
};

struct Include {
  std::string path;  // as the preprocessor spelled it
  bool is_system = false;
};

struct DepfileRequest {
  std::string path;
  std::string target;
  bool system_headers = true;  // -MD rather than -MMD
  bool phony_targets = false;  // -MP
};

struct RequestedTargets {
  std::string options;     // those that choose them, in one line; empty for nvcc's default
  bool makes_ptx = false;  // the output is a file of PTX or OptiX IR

  auto operator<=>(const RequestedTargets&) const = default;
};

struct NvccCommand {
  std::string source;
  std::string output;
  bool makes_object = false;
  std::optional<DepfileRequest> depfile;

  // The arguments without `--threads`, since the pipeline does its own scheduling.
  Arguments arguments;
  // What nvcc makes its plan from: each option with its value, wherever it was given, but for
  // the names of outputs; the text of response files and of variables that hold options; and
  // the NVCC_ variables.
  std::vector<Arguments> flags;
  std::vector<std::string> option_texts;
  std::vector<std::string> nvcc_variables;
  // What the stages see beyond their arguments: variables, and the CPU under `-march=native`.
  std::vector<std::string> surroundings;
  std::vector<std::string> response_files;
  std::vector<std::string> include_folders;
  RequestedTargets targets;
  std::string host_compiler;  // from -ccbin or NVCC_CCBIN, or empty
};

// All that nvcc reads: NVCC_PREPEND_FLAGS, the arguments with the contents of each response file
// after its name, and NVCC_APPEND_FLAGS.
struct ExpandedCommand {
  std::vector<NvccArgument> arguments;
  std::vector<std::string> texts;  // of the variables and files
  std::vector<std::string> response_files;

  // Null if there is none.
  const NvccArgument* last(OptionKind kind) const;
  // The inputs but for objects and libraries, and those of them that are CUDA.
  std::vector<const NvccArgument*> sources() const;
  std::vector<const NvccArgument*> cuda_sources() const;
  // Rather than only preprocessing, or printing its plan.
  bool compiles() const;
};

// Throws NotUnderstood if one of those cannot be read.
ExpandedCommand expand_nvcc_command(const Arguments& arguments, const fs::path& directory,
                                    const Environment& added = {});

// Throws NotUnderstood unless the command compiles one file to one output.
NvccCommand read_nvcc_command(const Arguments& arguments, const fs::path& directory,
                              const Environment& added = {});

// Those that nvcc or its tools read, as `NAME=value`, once `added` has been set.
std::vector<std::string> compiler_variables(Environment added = {});
// A variable of our environment, as it is once `added` has been set.
std::optional<std::string> variable_of(const std::string& name, const Environment& added);

// Whether the path is a pipe or one of our descriptors, which only nvcc may read.
bool is_stream(const fs::path& path);

}  // namespace cubinet::toolkit
