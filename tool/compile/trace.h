// Where a build's time went, as a Chrome trace and as a summary.
#pragma once

#include "util/files.h"

namespace cubinet::compile {

struct StageTiming {
  std::string source;
  std::string tool;      // `cicc`
  std::string target;    // `compute_80`, `sm_80` or `host`
  uint64_t started = 0;  // from microseconds_now()
  uint64_t ended = 0;
  double cpu_seconds = 0;
  bool cached = false;
  std::string note;  // for a slice: how much was kept, and why
};
using Trace = std::vector<StageTiming>;

uint64_t microseconds_now();

// Times a piece of our own work, on one thread.
struct Stopwatch {
  static double thread_seconds();

  uint64_t started = microseconds_now();
  double cpu_seconds = thread_seconds();
};

void write_trace(const fs::path& file, Trace trace);
// For launchers, which all add to one file. It is valid JSON after each.
void append_trace(const fs::path& file, Trace trace);
// Throws Error.
Trace read_trace(const fs::path& file);

// Tables of the slowest files and targets, and of the tools. Then the notes on the slowest files.
std::string summarize(const Trace& trace);

}  // namespace cubinet::compile
