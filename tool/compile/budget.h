// Limits how many compiler stages run at once, across every process on the machine
// that uses the same cache.
//
// Without it, `make -j16` on eight targets would start 128 copies of cicc. A running
// stage holds a slot, which is a lock on one byte of a file in the cache, so the
// kernel frees the slots of a process that is killed.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "compile/jobserver.h"

namespace cubinet::compile {

class Budget {
 public:
  class Lease : NonCopyable {
   public:
    explicit Lease(Budget& budget);  // waits its turn
    ~Lease();

   private:
    bool try_acquire();

    Budget& budget_;
    Descriptor slot_;
    std::optional<char> token_;
  };

  // Zero jobs means CUBINET_JOBS, or else as many as cores and memory allow.
  explicit Budget(fs::path cache_folder, size_t jobs = 0);

  size_t jobs() const { return jobs_; }

 private:
  std::optional<Descriptor> try_lock_slot() const;

  std::optional<Jobserver> jobserver_ = Jobserver::inherit();
  fs::path cache_folder_;
  size_t jobs_;
  std::mutex queue_;  // held by the one thread that is polling
  std::mutex mutex_;
  std::condition_variable released_;
  size_t running_ = 0;
  bool free_job_in_use_ = false;
};

}  // namespace cubinet::compile
