// Runs cubinet-scan on a source, or recalls what it said.
//
// Its flags come from nvcc's own plan, so it sees the macros and folders that the compile
// does. A result is cached with a snapshot of what Clang read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bundle/typed/facts.h"
#include "compile/executor.h"
#include "compile/job.h"

namespace cubinet::bundle {

// Beside this program, if it is there.
std::optional<fs::path> find_scanner();

class Scanner {
 public:
  // Throws NotUnderstood if nvcc's plan cannot be read.
  Scanner(fs::path program, const compile::CompileJob& job, compile::Executor& executor);

  // The job's targets, as `80` or `90a`.
  std::vector<std::string> architectures() const;

  // Any failure, even a crash, comes back as the view's errors. Safe from any thread.
  facts::View parse(const std::string& architecture) const { return ask("--parse", architecture); }
  // Learns only the fingerprint, for a fraction of the cost.
  facts::View preprocess(const std::string& architecture) const {
    return ask("--preprocess", architecture);
  }

 private:
  facts::View ask(const std::string& mode, const std::string& architecture) const;

  fs::path program_;
  const compile::CompileJob& job_;
  compile::Executor& executor_;
  toolkit::NvccCommand command_;
  std::map<std::string, Arguments> flags_;
};

}  // namespace cubinet::bundle
