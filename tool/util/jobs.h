// Runs work on a limited number of threads, started only as the work needs them.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace cubinet::inline util {

// CUBINET_JOBS, or else the cores that this process may use.
size_t default_job_count();

// Jobs may add further jobs, which is how a dependency graph runs.
class JobPool {
 public:
  explicit JobPool(size_t threads = default_job_count()) : threads_(threads) {}

  // Higher priorities start first; equals start in the order added.
  void add(std::function<void()> job, int priority = 0);

  // Works until no job is left. After an exception or an interrupt no further job
  // starts, and the first exception is rethrown once the running ones end.
  void run();

 private:
  void work();
  void start_threads_for_waiting_jobs();

  size_t threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<int, std::function<void()>, std::greater<>> waiting_;
  std::vector<std::thread> helpers_;
  size_t running_ = 0;
  std::exception_ptr failure_;
};

// Calls body(0) to body(count - 1), with JobPool's treatment of exceptions.
void parallel_for(size_t count, const std::function<void(size_t)>& body,
                  size_t threads = default_job_count());

}  // namespace cubinet::inline util
