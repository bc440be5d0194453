// Where a build's time went, as a Chrome trace and as a summary.
#pragma once

#include <string>
#include <vector>

#include "compile/job.h"

namespace cubinet::compile {

using Trace = std::vector<StageTiming>;

void write_trace(const fs::path& file, Trace trace);
// For launchers, which all add to one file. It is valid JSON after each.
void append_trace(const fs::path& file, Trace trace);
// Throws Error.
Trace read_trace(const fs::path& file);

// Tables of the slowest files and targets, and of the tools.
std::string summarize(const Trace& trace);

}  // namespace cubinet::compile
