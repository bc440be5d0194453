// What a log says about the machine and the build, apart from what went wrong.
//
// A fact that the log states in two different ways is left unknown: advice for the
// wrong toolkit is worse than general advice.
#pragma once

#include <vector>

#include "core/driver.h"
#include "diagnose/logs/pasted_log.h"

namespace cubinet::diagnose {

struct LogFacts {
  Version toolkit;
  Driver driver;
  int sm = 0;                   // of the GPU
  std::vector<Target> targets;  // that were built, or asked for
};

LogFacts read_facts(const PastedLog& log);

// From `12.4`, or from an API's number such as `12040`. Unknown for anything else.
Version read_cuda_version(std::string_view word);

}  // namespace cubinet::diagnose
