#include "util/jobs.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <sstream>

#include "util/interrupt.h"
#include "util/settings.h"

namespace cubinet::inline util {
namespace {

size_t usable_cores() {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : std::thread::hardware_concurrency();
  // A container often sees every core of its host and may use only a few.
  std::istringstream limit(try_read_file("/sys/fs/cgroup/cpu.max").value_or(""));
  if (size_t quota = 0, period = 0; limit >> quota >> period && period > 0)
    cores = std::min(cores, (quota + period - 1) / period);
  return std::max<size_t>(cores, 1);
}

}  // namespace

size_t default_job_count() {
  static const size_t cores = usable_cores();
  return settings().jobs().value_or(cores);
}

void JobPool::add(std::function<void()> job, int priority) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace(priority, std::move(job));
  if (running_ > 0) start_threads_for_waiting_jobs();
  changed_.notify_one();
}

void JobPool::start_threads_for_waiting_jobs() {
  while (helpers_.size() + 1 < std::min(threads_, running_ + waiting_.size()))
    helpers_.emplace_back([this] { work(); });
}

void JobPool::run() {
  work();
  // Nothing is running, so nothing can start another thread.
  for (std::thread& helper : std::exchange(helpers_, {})) helper.join();
  waiting_.clear();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void JobPool::work() {
  const SignalStack for_crashes;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return running_ == 0 || (!failure_ && !waiting_.empty()); });
    if (failure_ || waiting_.empty()) break;
    const auto job = std::move(waiting_.extract(waiting_.begin()).mapped());
    ++running_;
    start_threads_for_waiting_jobs();
    lock.unlock();
    std::exception_ptr failure;
    try {
      throw_if_interrupted();
      job();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    --running_;
    if (!failure_) failure_ = failure;
  }
  changed_.notify_all();
}

void parallel_for(size_t count, const std::function<void(size_t)>& body, size_t threads) {
  threads = std::min(threads, count);
  std::atomic<size_t> next = 0;
  JobPool pool(threads);
  for (size_t i = 0; i < threads; ++i) {
    pool.add([&] {
      try {
        for (size_t index = next++; index < count; index = next++) {
          throw_if_interrupted();
          body(index);
        }
      } catch (...) {
        next = count;
        throw;
      }
    });
  }
  pool.run();
}

}  // namespace cubinet::inline util
