// Finds a whole compile's result without running any stage, not even the preprocessor.
//
// The command line is the key. Under it lie the last few compiles of that command,
// each with a snapshot of what it read; the first that still holds is a hit. A result
// that the checkout's location did not reach is offered to other checkouts too.
//
// If the names of its include folders did not reach it either, a result is also kept under a key
// without them (moved_headers.h).
//
// The remote cache has a list of its own under the same key. It is asked only when no local
// candidate holds, and one of its candidates that holds here joins the local list.
#pragma once

#include "compile/portability.h"

namespace cubinet::compile {

// With CUBINET_LOG=info it says why it has no result, and why it does not keep one.
class DirectCache {
 public:
  DirectCache(const CompileJob& job, const toolkit::NvccCommand& command, Store& store);

  const Checkout& checkout() const { return checkout_; }
  std::optional<CompileResult> find() const;
  void add(const CompileResult& result, const Compilation& compilation, const Graph& graph,
           const std::vector<toolkit::PreprocessedFacts>& facts) const;

 private:
  struct Candidate;

  DirectCache(const CompileJob& job, const toolkit::NvccCommand& command, Checkout checkout);
  // The same cache, but for a command whose include folders may have any names.
  DirectCache without_folder_names() const;
  // Returns false if the compile depends on more than its files.
  bool keep(const CompileResult& result, const Reads& reads, const Compilation& compilation,
            bool is_portable, bool shares) const;
  bool is_for_this_folder(const Candidate& candidate) const;
  std::optional<CompileResult> find_here(std::string& reason) const;
  std::optional<CompileResult> find_remotely(std::string& reason) const;
  void add_here(const Candidate& candidate) const;
  std::optional<CompileResult> recall(const Candidate& candidate, std::string& change) const;
  bool key_still_holds() const;

  const CompileJob& job_;
  const toolkit::NvccCommand& command_;
  Checkout checkout_;
  Key key_;
  Digest location_;
};

}  // namespace cubinet::compile
