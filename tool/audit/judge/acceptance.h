// Applies `--accept` and the baseline to findings, and gathers the baseline that would accept them.
//
// One's own code is accepted kernel by kernel. A consumed package is accepted file by file: its
// kernels run to hundreds of thousands, and all change with its next release.
#pragma once

#include <map>
#include <string>

#include "audit/judge/check.h"
#include "audit/judge/exports.h"

namespace cubinet::audit {

class Acceptance {
 public:
  Acceptance(const Inventory& inventory, const CheckPolicy& policy);

  // Takes the accepted kernels out of a finding that fails. Returns whether nothing is left of it.
  bool take_accepted(Finding& finding, View view, PoolResult& pool);
  bool accepts_unknown_format(const FoundFile& file);
  bool accepts(const ExportConflict& conflict);

  // How many entries of the baseline have applied.
  size_t used() const { return used_.size(); }
  Baseline take_new_baseline() { return std::move(new_baseline_); }

 private:
  bool has(const Baseline::Scope& scope, const std::string& entry);
  bool record(const Baseline::Scope& scope, const std::string& entry);

  const CheckPolicy& policy_;
  std::map<const FoundFile*, std::string> names_;
  Baseline used_;
  Baseline new_baseline_;
};

}  // namespace cubinet::audit
