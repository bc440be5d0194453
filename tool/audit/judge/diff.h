// Compares two releases by what they run on.
//
// Verdicts alone would miss a loss in a pool that was `partial` already, so kernels are
// compared too, under their stable names. A kernel that is gone from every image was
// removed on purpose, and is no loss of a GPU; a whole file that is gone is a loss.
#pragma once

#include <string>
#include <vector>

#include "audit/judge/check.h"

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
  std::set<std::string> troubled_files;  // those with kernels of the first three sorts

  bool compares_drivers() const;
  bool changed() const;
};

struct SizeChange {
  std::string name;
  uint64_t before = 0;
  uint64_t after = 0;
};

// Points into the new inventory.
struct DiffResult {
  std::vector<PoolChange> pools;
  std::vector<SizeChange> targets;  // every one
  std::vector<SizeChange> files;    // those that changed, if either side has several
  SizeChange total;
  size_t kernels_added = 0;
  size_t kernels_removed = 0;
  std::vector<Diagnostic> diagnostics;  // each loss is an error, unless its verdict is allowed
  Exit status = Exit::fine;
};

DiffResult diff(const Inventory& before, const Inventory& after,
                const std::vector<fleet::Pool>& pools, const std::set<Verdict>& allowed,
                Guards guards);

}  // namespace cubinet::audit
