// A compile's scratch folder, and the means to run or recall one stage in it.
//
// Stages run in the user's folder, so that relative paths and messages are nvcc's.
// All methods are safe from any thread.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "compile/budget.h"
#include "compile/cache/snapshot.h"
#include "compile/sccache.h"
#include "compile/toolset.h"

namespace cubinet::compile {

struct StageResult {
  int status = 0;
  std::string out;
  std::string err;
  std::vector<std::optional<std::string>> outputs;  // as in Stage::outputs
  std::vector<std::string> headers;                 // that the host compiler read

  bool cached = false;
  uint64_t started = 0;  // microseconds since the epoch; zero if nothing ran
  double cpu_seconds = 0;

  bool ok() const { return status == 0; }
  bool is_clean() const { return ok() && out.empty() && err.empty(); }
  // Counts the time of an earlier attempt at the same stage.
  void add_time_of(const StageResult& earlier);
};

uint64_t microseconds_now();

class Workbench {
 public:
  // `started` is from before anything was read.
  Workbench(const CompileJob& job, const toolkit::NvccCommand& command,
            const toolkit::StagePlan& plan, const Toolset& tools, const Site& site, Budget& budget,
            Sccache& sccache, FileTime started);

  const CompileJob& job() const { return job_; }
  const toolkit::StagePlan& plan() const { return plan_; }
  Store& store() const { return site_.store; }

  std::string read(const std::string& file) const { return read_file(scratch_ / file); }
  void write(const std::string& file, std::string_view bytes);

  // Runs the program, or takes the result from the cache if the inputs are the same.
  StageResult run_cached(const toolkit::Stage& stage);
  // Runs the program. Throws NotUnderstood if a signal ends it.
  StageResult execute(const toolkit::Stage& stage);

  // Covers the tool and its surroundings; the caller adds arguments and inputs.
  Hasher start_key(toolkit::Tool tool) const;
  std::optional<StageResult> recall(const Digest& key);
  void remember(const Digest& key, const StageResult& result);
  // Puts a result's files where later stages find them.
  void publish(const toolkit::Stage& stage, const StageResult& result);

 private:
  void note_contents(const std::string& file, std::string_view bytes);
  Digest exact_key(const toolkit::Stage& stage);
  Invocation invocation_of(const toolkit::Stage& stage) const;
  Outcome run_program(const toolkit::Stage& stage);
  std::string without_scratch_path(std::string_view text) const;

  const CompileJob& job_;
  const toolkit::NvccCommand& command_;
  const toolkit::StagePlan& plan_;
  const Toolset& tools_;
  const Site& site_;
  Budget& budget_;
  Sccache& sccache_;
  FileTime started_;
  TemporaryDirectory scratch_;
  std::mutex mutex_;
  std::map<std::string, Digest> digests_;  // of the files in the scratch folder
};

}  // namespace cubinet::compile
