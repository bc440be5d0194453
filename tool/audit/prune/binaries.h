// Prunes one binary at a time, wherever it is stored, and keeps the account.
#pragma once

#include "audit/prune/assembler.h"
#include "audit/prune/request.h"

namespace cubinet::audit {

// A file that is written and proved, and has not appeared yet. Null if there is nothing to write.
using Staged = std::unique_ptr<AtomicFile>;
Staged stage(const fs::path& path, std::string_view bytes);

// The files that are not to be touched, each with the reason as a clause.
using LeftAlone = std::map<const FoundFile*, std::string>;

class BinaryPruner {
 public:
  BinaryPruner(const PruneRequest& request, const LeftAlone& left_alone, const fleet::Fleet& fleet,
               Assembler* assembler, std::vector<Diagnostic>& diagnostics);

  bool is_dry_run() const { return request_.dry_run; }
  // If not, the file is in the account already.
  bool accepts(const FoundFile& file);
  // `source` has the file's bytes. Throws Error.
  Staged prune(const FoundFile& file, const fs::path& source, const fs::path& destination);
  void leave(const FoundFile& file, std::string reason);
  void warn(Diagnostic diagnostic) { diagnostics_.push_back(as_warning(std::move(diagnostic))); }

  std::vector<PrunedBinary> take_account() { return std::move(account_); }

 private:
  Staged rewrite_and_prove(const FoundFile& file, const MappedFile& input,
                           const fs::path& destination);

  const PruneRequest& request_;
  const LeftAlone& left_alone_;
  Fitting fitting_;
  Assembler* assembler_;
  std::vector<Diagnostic>& diagnostics_;
  std::vector<PrunedBinary> account_;
  Progress progress_;
};

}  // namespace cubinet::audit
