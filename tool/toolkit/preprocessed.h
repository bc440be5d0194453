// What the preprocessor's output tells about a compile.
#pragma once

#include "toolkit/command.h"
#include "util/text.h"

namespace cubinet::toolkit {

struct PreprocessedFacts {
  std::vector<Include> includes;    // what nvcc would put in a depfile, in order
  std::vector<std::string> opened;  // what was really read, which `#line` cannot change
  std::vector<std::string> named;   // files that line markers name, but that were not opened
  std::string strings;              // its string literals, end to end
  bool reads_the_clock = false;     // a string has the shape of `__TIME__` or its kin
  bool mentions_base = false;       // the folder reaches the code, as through `__FILE__`
  bool takes_file_names = false;    // from the line markers, as `__builtin_FILE` does
  bool embeds_files = false;        // inline assembly reads a file
};

PreprocessedFacts examine_preprocessed(std::string_view text, std::string_view base);

}  // namespace cubinet::toolkit
