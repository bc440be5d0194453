// The stages that nvcc would run for a command, as `nvcc --dryrun` prints them.
//
// That output is no interface and changes between toolkits, so reading is strict: a
// line, tool or file that is not recognised means plain nvcc. Edges need no knowledge
// of a tool's options. A scratch file is an output of the first stage that names it,
// and an input of the rest.
#pragma once

#include <string>
#include <vector>

#include "toolkit/command.h"
#include "toolkit/stage_options.h"

namespace cubinet::toolkit {

struct Stage {
  Tool tool = Tool::preprocessor;
  std::string target;   // `compute_80`, `sm_80` or `host`
  Arguments arguments;  // the first is the program's absolute path
  // Names in the scratch folder.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  // All but the program.
  std::vector<StageArgument> parse() const {
    return parse_stage_arguments(tool, std::span(arguments).subspan(1));
  }
  bool has(StageOption option) const;
  // Of its first use, or empty.
  std::string value_of(StageOption option) const;
  // The same, as a name in the scratch folder.
  std::string file_of(StageOption option) const;
  // Where that file is among the outputs. Throws NotUnderstood if it is not.
  size_t output_index(StageOption option) const;
  // Without the program, and without the files and their names.
  Arguments options_without_files() const;

  // Changes the value of its first use, if there is one.
  void set_value(StageOption option, std::string_view value);
  // Removes every use, and returns whether there was one.
  bool remove(StageOption option);
  // The word before the output's option, where nvcc puts the host compiler's source.
  Arguments::iterator source_argument();
  // In arguments, inputs and outputs.
  void rename(std::string file, const std::string& new_name);
};

struct StagePlan {
  Environment environment;
  std::vector<Stage> stages;  // in nvcc's order, which is that of their messages
  std::string product;        // the scratch file that is the command's output
  std::string warnings;       // nvcc's own

  std::string module_id_file() const;
  bool is_consumed(const std::string& file) const;
  // Has the host compiler, if there is one, write the user's file itself. That leaves no product.
  void write_object_to(const std::string& output);
};

// Both throw NotUnderstood.
std::string run_dryrun(const NvccCall& call, const NvccCommand& command);
StagePlan read_stage_plan(std::string_view dryrun, const NvccCall& call,
                          const NvccCommand& command);

}  // namespace cubinet::toolkit
