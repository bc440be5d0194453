// One nvcc command line going into the pipeline, and what comes out.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compile/cost.h"
#include "core/target.h"
#include "toolkit/isolated_build.h"
#include "toolkit/launch_stubs.h"

namespace cubinet::compile {

enum class Mode {
  exact,   // nvcc's own stages on nvcc's own inputs
  fast,    // cicc sees only what device code can reach
  verify,  // both, and they must agree
};

std::string_view to_string(Mode mode);
// `setting` if it is not empty, else CUBINET_MODE, else exact. Throws Error.
Mode choose_mode(std::string_view setting = {});

struct CompileJob : toolkit::NvccCall {
  Mode mode = Mode::exact;

  // If set, paths under this folder reach the code only as relative ones. The code is
  // then the same in any checkout, but its names and strings are not quite nvcc's.
  fs::path root;
  // If set, replaces the text that nvcc makes internal names unique with, which can
  // hold a process id.
  std::string module_id;
  // Targets of a `-fatbin` command that another machine compiles. Needs `module_id`.
  std::vector<Target> left_out;

  // Paths under these reach the code with the folders' fixed names. The pipeline finds them.
  std::vector<toolkit::TemporaryFolder> temporary_folders;

  // For a caller that assembles the PTX itself: ptxas does not check the output of `-ptx`.
  bool skips_ptx_check = false;
  bool wants_c_signatures = false;

  // Called from any thread as a stage ends, with the share that is done and `cicc compute_80`.
  std::function<void(double, const std::string&)> on_progress;
};

struct CompileResult {
  // If set, nothing else is, but perhaps the command: the job needs plain nvcc, for this reason.
  std::optional<std::string> not_understood;

  toolkit::NvccCommand command;
  int status = 0;
  std::string out;
  std::vector<std::string> messages;  // standard error, a piece for each stage that spoke
  std::string failed_target;

  std::string product;                     // the bytes of the output, which the caller writes
  std::vector<toolkit::Include> includes;  // the source first, as in nvcc's depfile
  std::vector<std::string> tools;
  toolkit::SignaturesByTarget c_signatures;  // if the job wants them
  bool preprocessed = true;                  // so the includes are known, even after an error
  bool cached = false;                       // found without running anything
  Cost cost;
  // A wrapper around one of nvcc's tools, for which that tool's stages were not cached.
  std::string wrapper;
  bool wrote_output = false;  // a host compiler's wrapper did, and `product` is empty
};

}  // namespace cubinet::compile
