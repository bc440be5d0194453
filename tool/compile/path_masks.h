// Hides this machine's paths from a stage whose result other machines will use, and puts
// them back in what it writes.
//
// Paths reach cicc in line markers, and leave it as text: in messages, launch stubs and
// the `.file` lines of PTX. Only `__builtin_FILE` and its kin turn one into data.
#pragma once

#include <string>
#include <string_view>

#include "compile/job.h"
#include "toolkit/dryrun.h"

namespace cubinet::compile {

// Takes the place of the scratch folder, relative to where the stage runs.
inline constexpr std::string_view stage_folder = "cubinet.stage/";

// False if the text holds a mask already, or a string that looks like a line marker.
bool can_be_masked(std::string_view text);
bool asks_for_file_names(std::string_view preprocessed);

class PathMasks {
 public:
  PathMasks(const CompileJob& job, const toolkit::Stage& stage);

  std::string mask(std::string_view input) const;
  // `is_code` is for the PTX or the cubin, as against a side output.
  std::string unmask_output(std::string bytes, bool is_code) const;
  std::string unmask_text(std::string_view text) const;

 private:
  bool is_cicc_;
  std::string root_;       // with a final slash, or empty
  std::string directory_;  // the same; set if cicc makes relative paths absolute
};

}  // namespace cubinet::compile
