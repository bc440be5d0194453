// What `prune` is asked to do with a binary, a wheel or a folder, and what came of it.
#pragma once

#include "audit/codes.h"
#include "audit/report/unused_code.h"
#include "audit/rewrite/rewrite.h"

namespace cubinet::audit {

struct PruneRequest {
  fs::path input;
  fs::path output;  // empty if it is to be the input's place, and perhaps for a dry run
  fleet::Fleet fleet;
  fs::path fleet_file;
  bool per_pool = false;
  bool dry_run = false;
  bool keep_ptx = false;
  bool may_recompress = true;
  bool includes_nvidia = false;
  bool assembles = false;
  std::vector<std::string> nvccs;     // if empty, any toolkit on the machine may assemble
  std::vector<std::string> excluded;  // globs
};

struct PrunedBinary {
  const FoundFile* file = nullptr;
  Method method = Method::unchanged;
  std::string reason;  // as a clause: why it was zeroed, or why code that no pool uses is left
  uint64_t size = 0;
  uint64_t zeroed = 0;
  Tally tally;
};

struct PrunedOutput {
  fs::path path;
  std::vector<std::string> pools;
  std::optional<uint64_t> size;  // a dry run does not know that of a wheel
  std::vector<PrunedBinary> binaries;
  std::vector<UnusedInPackage> packages;
};

struct Pruning {
  Inventory inventory;  // of the input
  uint64_t input_size = 0;
  std::vector<PrunedOutput> outputs;
  std::vector<Diagnostic> diagnostics;
};

}  // namespace cubinet::audit
