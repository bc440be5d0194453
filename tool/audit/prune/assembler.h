// Compiles PTX ahead of time, as a pool's driver would at its first start.
#pragma once

#include <chrono>

#include "audit/rewrite/fitting.h"
#include "compile/executor.h"
#include "toolkit/toolkit.h"
#include "util/terminal.h"

namespace cubinet::audit {

class Assembler {
 public:
  // Uses those toolkits, or else all that the machine has.
  Assembler(const std::vector<std::string>& nvccs, std::vector<fleet::Pool> pools);

  // Finds a toolkit for each of the file's modules, so that a lack shows before the long work.
  // Throws Error.
  void plan(const FoundFile& file, const fleet::Fleet& fleet, std::vector<Diagnostic>& diagnostics);
  // Says what has been planned, on standard error.
  void announce(bool is_dry_run) const;

  // Returns a fatbin with just the cubin. Safe from any thread. Throws Error.
  std::string assemble(const formats::FatbinEntry& ptx, int sm, const FoundFile& file);

 private:
  using Clock = std::chrono::steady_clock;

  const toolkit::Toolkit& toolkit_for(const ImageTraits& ptx, int sm, const FoundFile& file);
  std::string wrap(const toolkit::Toolkit& toolkit, compile::File cubin, const Target& target,
                   const formats::FatbinEntry& ptx, const FoundFile& file);
  void count_done(const formats::FatbinEntry& ptx);

  std::vector<fleet::Pool> pools_;
  std::vector<toolkit::Toolkit> toolkits_;  // oldest major version first
  compile::Store store_;
  compile::Executor executor_{store_, 0};

  std::mutex mutex_;               // for the rest
  std::set<std::string> planned_;  // `sm_90 with CUDA 12.9`
  size_t modules_ = 0;
  uint64_t bytes_ = 0;
  size_t modules_done_ = 0;
  uint64_t bytes_done_ = 0;
  Progress progress_;
  Clock::time_point last_line_ = Clock::now();
};

}  // namespace cubinet::audit
