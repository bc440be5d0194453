#include "kit/stopwatch.h"

#include <algorithm>

#include "checks/array.h"

namespace cubinet::checks {
namespace {

using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

Event new_event() {
  cudaEvent_t event = nullptr;
  cuda(cudaEventCreate(&event));
  return {event, cudaEventDestroy};
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double seconds_for(const Work& work, int size) {
  const bool is_trial = size < 512;
  std::vector<double> times(is_trial ? 1 : 21);
  std::vector<Event> events;
  while (events.size() <= times.size()) events.push_back(new_event());

  for (int i = 0; i < (is_trial ? 1 : 10); ++i) work();
  cuda(cudaEventRecord(events[0].get()));
  for (size_t i = 0; i < times.size(); ++i) {
    work();
    cuda(cudaEventRecord(events[i + 1].get()));
  }
  cuda(cudaEventSynchronize(events.back().get()));
  for (size_t i = 0; i < times.size(); ++i) {
    float milliseconds = 0;
    cuda(cudaEventElapsedTime(&milliseconds, events[i].get(), events[i + 1].get()));
    times[i] = 1e-3 * milliseconds;
  }
  return median(times);
}

}  // namespace cubinet::checks
