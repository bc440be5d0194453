// Runs a compile's cicc stages in `fast` mode: on pruned text, and cached by its tokens.
//
// Each target has a run of its own, even where the text is the same: the optimiser depends
// on the target, for one in how far it unrolls loops under `__launch_bounds__`.
//
// Whenever the pruned run fails or has anything to say, the stage is run again as nvcc
// would run it, so that every message is nvcc's.
#pragma once

#include <map>
#include <optional>

#include "compile/slice/slice.h"
#include "compile/workbench.h"

namespace cubinet::compile {

class FastCicc {
 public:
  explicit FastCicc(Workbench& workbench);

  // Whether all that read this stage's output are to be pruned.
  bool prunes_output_of(const toolkit::Stage& preprocessor) const;
  // Call before run() of any stage that reads this one's output.
  void add_source(const toolkit::Stage& preprocessor, std::string_view text);
  StageResult run(const toolkit::Stage& cicc);

 private:
  struct Unit {
    const toolkit::Stage* stage = nullptr;
    std::string source;        // the preprocessor's output
    std::string whole_source;  // what an unpruned run reads
    std::optional<SlicedSource> pruned;
    std::string whole_because;  // if not pruned
    double prune_seconds = 0;
  };

  StageResult whole_result(const Unit& unit);
  StageResult pruned_result(const Unit& unit);
  StageResult compile_pruned(const Unit& unit);
  bool depends_on_positions(const Unit& unit) const;
  Digest key_of(const Unit& unit) const;
  void count(std::string_view what) const;

  Workbench& workbench_;
  std::map<const toolkit::Stage*, Unit> units_;
};

}  // namespace cubinet::compile
