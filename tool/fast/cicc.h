// Runs a compile's cicc stages in `fast` mode: on pruned text, cached by its tokens, and
// once for all the targets that would get the same PTX.
//
// Whenever the pruned run fails or has anything to say, the stage is run again as nvcc
// would run it, so that every message is nvcc's.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "prune/prune.h"
#include "stages/workbench.h"

namespace cubinet {

class FastCicc {
 public:
  explicit FastCicc(Workbench& workbench);

  // Whether all that read this stage's output are to be pruned.
  bool prunes_output_of(const Stage& preprocessor) const;
  // Call for every preprocessor stage, and before any run().
  void add_source(const Stage& preprocessor, std::string_view text);
  StageResult run(const Stage& cicc);

 private:
  struct Unit {
    const Stage* stage = nullptr;
    std::string source;  // the preprocessor's output
    std::optional<PrunedSource> pruned;
    std::string whole_because;  // if not pruned
    double prune_seconds = 0;

    std::mutex mutex;
    std::optional<StageResult> result;  // its last output lists the builtins used
  };

  const StageResult& pruned_result(Unit& unit);
  StageResult produce(Unit& unit);
  StageResult compile_pruned(const Unit& unit);
  std::optional<StageResult> borrow(const Unit& unit);
  bool depends_on_positions(const Unit& unit) const;
  Hasher key_without_target(const Unit& unit) const;
  void count(std::string_view what) const;

  Workbench& workbench_;
  std::map<const Stage*, Unit> units_;
};

}  // namespace cubinet
