// The options of the programs that nvcc runs, and the parser of their arguments.
//
// Most are undocumented and many are new in each toolkit, so the table in stage_options.cpp
// has only those that cubinet acts on or whose value could be misread. Any other is passed on
// and keyed as text, unless it may name a file.
#pragma once

#include <span>
#include <string_view>

#include "util/process.h"

namespace cubinet::toolkit {

// Stands for the scratch folder in arguments, messages and cached files.
inline constexpr std::string_view scratch_placeholder = "/cubinet-scratch/";

// In the order of the pipeline.
enum class Tool { preprocessor, front_end, cicc, ptxas, tileiras, fatbinary, host_compiler };
std::string_view to_string(Tool tool);
inline bool is_hosts(Tool tool) {
  return tool == Tool::preprocessor || tool == Tool::host_compiler;
}

enum class StageOption {
  operand,  // a word that belongs to no option
  unknown,
  other,  // in the table only for the sake of its value
  output,

  // Of the host compiler.
  preprocess_only,
  compile_only,
  language,
  define,
  include_folder,
  forced_include,
  forced_macros,
  input_charset,
  system_root,
  multiarch,

  // Of NVIDIA's tools.
  target,
  source_name,
  source_path,
  identity,  // the source's name, as a fatbin records it
  makes_module_id,
  module_id_file,
  host_code_file,
  device_code_file,
  stub_file,
  fatbin_file,
  fatbin_header,
  tile_fatbin_header,
  lto_file,
  relocatable,
  device_debug,
  line_info,
  source_in_ptx,
  keeps_unused_functions,
  warnings_as_errors,
  enable_tile,
  tile_only,
  simt_only,
};

// What an option's value means for a cache key.
enum class StageValue {
  none,
  text,          // is keyed as it stands, whatever it looks like
  file_name,     // is copied into the output; no file outside the scratch folder is opened
  scratch_file,  // is read or written, so it must be in the scratch folder
  unknown,
};

// An option with its value, or an operand. It points into the arguments.
struct StageArgument {
  StageOption option = StageOption::operand;
  StageValue meaning = StageValue::unknown;
  std::string_view name;   // empty for an operand
  std::string_view value;  // the end of the last word
  std::span<const std::string> words;
};

std::vector<StageArgument> parse_stage_arguments(Tool tool, std::span<const std::string> arguments);

// Whether an argument of one of NVIDIA's tools may name a file outside the scratch folder, which
// no key would cover. An unknown option is judged by its name, and failing that by its value:
// `-optf=x` names a file, `-ftz=1` does not even if there is a file `1`, and `--unheard-of=x`
// does if there is a file `x`.
bool names_other_file(const StageArgument& argument, const fs::path& directory);

}  // namespace cubinet::toolkit
