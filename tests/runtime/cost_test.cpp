// What a launch costs in queries, locks and allocations, and what happens when memory runs out.
#include <pthread.h>

#include <new>

#include "fixture.h"

namespace {

thread_local size_t locks = 0;
thread_local size_t allocations = 0;
thread_local size_t failing_allocation = 0;  // none if zero

}  // namespace

// The linker sends the static library's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
extern "C" int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++locks;
  return __real_pthread_mutex_lock(mutex);
}
// NOLINTEND(bugprone-reserved-identifier)

void* operator new(size_t size) {
  void* memory = ++allocations == failing_allocation ? nullptr : std::malloc(size);
  if (!memory) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace cubinet::test {
namespace {

class Cost : public Runtime {
 protected:
  // The driver's calls in a warm launch, beside the launch itself. None may lock or allocate.
  void expect_calls(CUstream stream, uint64_t expected) const {
    const cubinet_launch sized{.stream = stream, .work = {300, 100, 1}};
    cubinet_launch roomy = one_thread(stream);
    roomy.shared_memory = 100000;
    for (const auto& [which, request] : {std::pair(tiles(), sized), {kernel("staged"), roomy}}) {
      ASSERT_THAT(launch(which, request), Succeeds());
      const uint64_t calls = sim::total_calls();
      ASSERT_THAT(launch(which, request), Succeeds());
      EXPECT_EQ(sim::total_calls() - calls - 1, expected);

      sim::set_recording(false);
      locks = allocations = 0;
      const cubinet_status status = launch(which, request);
      const size_t both = locks + allocations;
      sim::set_recording(true);
      EXPECT_EQ(status, CUBINET_OK);
      EXPECT_EQ(both, 0);
    }
  }
};

TEST_F(Cost, AWarmLaunchMakesOneQueryAndNeitherLocksNorAllocates) {
  boot_gpus({80, 90});
  for (CUstream stream : {CUstream{}, stream_on(0), stream_on(1)}) expect_calls(stream, 1);
}

TEST_F(Cost, ATensorMapNeitherLocksNorAllocates) {
  boot_gpus({90, 100});
  alignas(16) static const char memory[16] = {};
  const cubinet_tiled_tensor tensor{
      .struct_size = sizeof tensor, .address = memory, .rank = 1, .extents = {16}, .box = {16}};
  cubinet_tensor_map map;
  for (CUstream stream : {CUstream{}, stream_on(0), stream_on(1)}) {
    ASSERT_THAT(cubinet_bundle_tensor_map(bundle, stream, &tensor, &map), Succeeds());
    locks = allocations = 0;
    const cubinet_status status = cubinet_bundle_tensor_map(bundle, stream, &tensor, &map);
    const size_t both = locks + allocations;
    EXPECT_EQ(status, CUBINET_OK);
    EXPECT_EQ(both, 0);
  }
}

TEST_F(Cost, OnACuda12DriverACreatedStreamTakesASecondQuery) {
  boot_gpus({80, 90}, 12040);
  CUstream other = stream_on(0);
  expect_calls(stream_on(1), 2);
  expect_calls(nullptr, 1);
  expect_calls(other, 4);  // with a push and a pop
}

TEST_F(Cost, UnderEagerLoadingOnUnlikeGpusACreatedStreamTakesAThird) {
  set_variable("CUDA_MODULE_LOADING", "EAGER");
  boot_gpus({80, 90});
  CUstream other = stream_on(0);
  expect_calls(stream_on(1), 3);
  expect_calls(nullptr, 1);
  expect_calls(other, 5);  // with a push and a pop
}

TEST_F(Cost, TheCountersSeeAColdLaunch) {
  cubinet_kernel* staged = kernel("staged");
  locks = allocations = 0;
  launch(staged, one_thread());
  EXPECT_GT(locks, 0);
  EXPECT_GT(allocations, 0);
}

TEST_F(Cost, RunningOutOfMemoryAnywhereInOpeningOrPredictingIsAStatus) {
  const cubinet_gpu gpu{sizeof gpu, "H100", 90};
  cubinet_status status = CUBINET_ERROR_OUT_OF_MEMORY;
  size_t failures = 0;
  for (; status == CUBINET_ERROR_OUT_OF_MEMORY; ++failures) {
    cubinet_bundle* opened = nullptr;
    cubinet_kernel* found = nullptr;
    allocations = 0;
    failing_allocation = failures + 1;
    status = cubinet_bundle_open_file(OPS_BUNDLE, &opened);
    if (status == CUBINET_OK) status = cubinet_bundle_find_kernel(opened, "tiled", "tiles", &found);
    if (status == CUBINET_OK)
      status = cubinet_kernel_predict(found, &gpu, nullptr, nullptr, nullptr);
    failing_allocation = 0;
    cubinet_bundle_close(opened);
  }
  EXPECT_THAT(status, Succeeds());
  EXPECT_GT(failures, 100);
}

}  // namespace
}  // namespace cubinet::test
