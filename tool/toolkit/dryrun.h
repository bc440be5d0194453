// The stages that nvcc would run for a command, as `nvcc --dryrun` prints them.
//
// That output is no interface and changes between toolkits, so reading is strict: a
// line, tool or file that is not recognised means plain nvcc. Edges need no knowledge
// of a tool's options. A scratch file is an output of the first stage that names it,
// and an input of the rest.
#pragma once

#include <string>
#include <vector>

#include "compile/job.h"

namespace cubinet::toolkit {

// Stands for the scratch folder in arguments, messages and cached files.
inline constexpr std::string_view scratch_placeholder = "/cubinet-scratch/";

// In the order of the pipeline.
enum class Tool { preprocessor, front_end, cicc, ptxas, tileiras, fatbinary, host_compiler };
std::string_view to_string(Tool tool);

struct Stage {
  Tool tool = Tool::preprocessor;
  std::string target;   // `compute_80`, `sm_80` or `host`
  Arguments arguments;  // the first is the program's absolute path
  // Names in the scratch folder.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  bool has(std::string_view argument) const;
  // The argument after `option`, or empty.
  std::string value_of(std::string_view option) const;
  // The same, as a name in the scratch folder.
  std::string file_of(std::string_view option) const;
  // Where that file is among the outputs. Throws NotUnderstood if it is not.
  size_t output_index(std::string_view option) const;
  // In arguments, inputs and outputs.
  void rename(std::string file, const std::string& new_name);
};

struct StagePlan {
  Environment environment;
  std::vector<Stage> stages;  // in nvcc's order, which is that of their messages
  std::string product;        // the scratch file that is the command's output
  std::string warnings;       // nvcc's own

  bool is_consumed(const std::string& file) const;
  // Has the host compiler, if there is one, write the user's file itself. That leaves no product.
  void write_object_to(const std::string& output);
};

// Both throw NotUnderstood.
std::string run_dryrun(const compile::CompileJob& job, const NvccCommand& command);
StagePlan read_stage_plan(std::string_view dryrun, const compile::CompileJob& job,
                          const NvccCommand& command);

}  // namespace cubinet::toolkit
