// Compares two releases by what they run on.
//
// Verdicts alone would miss a loss in a pool that was `partial` already, so kernels are
// compared too, under their stable names. A kernel that is gone from every image was
// removed on purpose, and is no loss of a GPU; a whole file that is gone is a loss.
#pragma once

#include <string>
#include <vector>

#include "audit/judge/check.h"
#include "audit/judge/groups.h"

namespace cubinet::audit {

struct PoolChange {
  fleet::Pool pool;
  Verdict before = Verdict::native;
  Verdict after = Verdict::native;
  Version cuda_before;
  Version cuda_after;
  // Symbols in the new release.
  std::vector<std::string_view> lost;
  std::vector<std::string_view> now_jit;
  std::vector<std::string_view> new_stubs;
  std::vector<std::string_view> gained;
  std::vector<std::string_view> now_guarded;  // lost by a third party, in a gap that looks guarded
  std::set<std::string> troubled_names;       // of the files with kernels of the first three sorts
  std::set<const FoundFile*> troubled_files;  // those, and any whose verdict has fallen
  bool has_dead_file = false;                 // one of them now fails
  // If the pool's driver is all that stands in the way: the CUDA level that it would need.
  Version cuda_that_would_do;
  bool is_accepted = false;             // with the baseline and `--accept`, the new release passes
  std::optional<GroupVerdict> package;  // in the new release, if the change is one package's

  bool compares_drivers() const;
  bool changed() const;
};

struct PackageChange {
  std::string name;         // as in the new release; empty if this is the whole of it
  std::string old_version;  // empty for a package that is new, or a file in none
  std::set<const FoundFile*> files;
  std::vector<PoolChange> pools;
};

struct DiffFinding {
  Diagnostic diagnostic;  // each loss is an error, unless its verdict is allowed
  const FoundFile* file = nullptr;
  std::vector<std::string> pools;
};

struct SizeChange {
  std::string name;
  uint64_t before = 0;
  uint64_t after = 0;
};

// Points into both inventories.
struct DiffResult {
  const Inventory* before = nullptr;
  const Inventory* after = nullptr;
  std::vector<PoolChange> pools;
  std::vector<PackageChange> packages;  // of an environment
  std::vector<SizeChange> targets;      // every one
  std::vector<SizeChange> files;        // those that changed, if either side has several
  SizeChange total;
  size_t kernels_added = 0;
  size_t kernels_removed = 0;
  std::vector<DiffFinding> findings;  // errors first
  Exit status = Exit::fine;
};

// `jit` is a loss unless the policy allows it.
DiffResult diff(const Inventory& before, const Inventory& after,
                const std::vector<fleet::Pool>& pools, const CheckPolicy& policy);

}  // namespace cubinet::audit
