// What `cubinet run` says when its build has ended.
#pragma once

#include "compile/journal.h"
#include "fleet/fleet.h"

namespace cubinet::compile {

struct RunSummary {
  std::string text;  // whole lines
  std::vector<Diagnostic> warnings;
};

// There are no pools if no fleet was given.
RunSummary summarise_run(std::vector<JournalEntry> entries, const std::vector<fleet::Pool>& pools,
                         const std::vector<Target>& planned);

}  // namespace cubinet::compile
