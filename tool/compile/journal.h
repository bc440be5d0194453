// Tells `cubinet run` what became of each CUDA compile of its build.
//
// CUBINET_JOURNAL names a file, to which each process appends whole records.
#pragma once

#include "compile/job.h"

namespace cubinet::compile {

struct JournalEntry {
  enum class Result { hit, compiled, failed, not_cached };

  std::string source;  // absolute
  Result result = Result::compiled;
  std::string reason;                                // why it was not cached
  std::optional<toolkit::RequestedTargets> targets;  // not set for another compiler, or a bundle
  double seconds_saved = 0;
};

JournalEntry journal_entry(const CompileJob& job, const CompileResult& result);

// Does nothing outside `cubinet run`.
void add_to_journal(const JournalEntry& entry);
std::vector<JournalEntry> read_journal(const fs::path& file);

}  // namespace cubinet::compile
