// nvcc's options, and the one parser of its command line.
//
// To teach cubinet an option, add a row to the table in nvcc_options.cpp. A command with an option
// that the table lacks goes to plain nvcc.
#pragma once

#include <span>
#include <string_view>

#include "util/process.h"

namespace cubinet::toolkit {

enum class Arity {
  flag,
  valued,    // `-name value` or `-name=value`
  optional,  // also `-name` alone, if an option follows
  glued,     // also `-Ivalue`
  numbered,  // also `-t4`
};

enum class OptionKind {
  unknown,
  input,     // a word that is no option
  setting,   // its whole effect shows in nvcc's plan, and it writes no file of its own
  uncached,  // anything else that only plain nvcc can do
  phase,     // stops at one output, whose extension the row has
  link,      // what nvcc does when no phase is given
  output,
  depfile,
  depfile_without_system,
  depfile_path,
  depfile_target,
  depfile_phony_targets,
  threads,
  response_file,
  host_compiler,

  // Settings that some part of cubinet looks at.
  macro,
  include_folder,
  forced_include,
  gpu_architecture,
  gpu_code,
  generate_code,
  language,
  link_time_optimisation,
  relocatable,
  ptxas_options,
  forwards_unknown,
};

// What an option decides that a bundle's plan decides too.
enum class Picks { nothing, targets, phase, output, device_link, compression, joining, more_flags };

struct NvccOption {
  std::string_view long_name;
  std::string_view short_name;
  Arity arity = Arity::flag;
  OptionKind kind = OptionKind::unknown;
  Picks picks = Picks::nothing;
  std::string_view extension;
};

std::span<const NvccOption> nvcc_options();
// By either name. Its kind is `unknown` if the table lacks it.
NvccOption find_nvcc_option(std::string_view name);

// An option with its value, or an input.
struct NvccArgument : NvccOption {
  std::string name;  // as it was spelled
  std::string value;
  Arguments words;
  bool lacks_value = false;
  bool is_indirect = false;  // from a variable or a response file

  // Most values are lists, with commas.
  std::vector<std::string_view> values() const;
};

std::vector<NvccArgument> parse_nvcc_arguments(const Arguments& arguments);

}  // namespace cubinet::toolkit
