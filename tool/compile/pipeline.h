// Compiles as nvcc would, from the cache where it can, with all steps of all jobs
// in one pool. Both `cubinet build` and `cubinet-launch` go through here.
//
//   command line ─▶ direct lookup ─▶ nvcc --dryrun ─▶ a graph of steps ─▶ product
//
// Whatever is not understood on the way ends the job with a reason, and with nothing
// written, so that the caller can run plain nvcc and count that.
#pragma once

#include <climits>

#include "compile/executor.h"
#include "compile/job.h"
#include "compile/sccache.h"
#include "util/jobs.h"

namespace cubinet::compile {

class Pipeline {
 public:
  using Done = std::function<void(CompileResult)>;

  // Zero jobs means the Budget's default. Spare threads hash and slice while programs run. A
  // single job has none, so that its steps run in the same order every time.
  explicit Pipeline(size_t jobs = 0) : executor_(store_, jobs) {}
  // For tests, with a cache of its own.
  Pipeline(size_t jobs, Runner runner, const fs::path& cache)
      : store_(cache, UINT32_MAX), executor_(store_, jobs, std::move(runner)) {}

  Executor& executor() { return executor_; }
  const Sccache& sccache() const { return sccache_; }

  // `done` is called during run(), from any thread. Earlier jobs go first.
  void add(CompileJob job, Done done);
  // Other work for the same threads. It starts ahead of the steps. Safe from any thread.
  void add_task(std::function<void()> task) { pool_.add(std::move(task), INT_MAX); }
  void run() { pool_.run(); }

 private:
  Store store_;
  Executor executor_;
  Sccache sccache_{store_};
  JobPool pool_{executor_.jobs() == 1 ? 1 : 2 * executor_.jobs()};
  int jobs_added_ = 0;
};

}  // namespace cubinet::compile
