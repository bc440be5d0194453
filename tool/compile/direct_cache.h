// Finds a whole compile's result without running any stage, not even the preprocessor.
//
// The command line is the key. Under it lie the last few compiles of that command,
// each with a snapshot of what it read; the first that still holds is a hit. A result
// that the checkout's location did not reach is offered to other checkouts too.
#pragma once

#include <optional>

#include "compile/cache/snapshot.h"
#include "compile/job.h"
#include "toolkit/host_probe.h"

namespace cubinet::compile {

class DirectCache {
 public:
  DirectCache(const CompileJob& job, const toolkit::NvccCommand& command, const Site& site);

  std::optional<CompileResult> find() const;
  void add(const CompileResult& result, const Reads& reads, const toolkit::HostProbe& host,
           FileTime started, bool portable) const;

 private:
  bool key_still_holds() const;

  const CompileJob& job_;
  const Site& site_;
  Digest key_;
  Digest location_;
};

// The folder that stands for "this checkout".
PortablePaths portable_paths_for(const CompileJob& job, const toolkit::NvccCommand& command);

}  // namespace cubinet::compile
