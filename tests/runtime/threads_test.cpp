// Every function is safe from any thread. `./dev sanitize` runs these under ThreadSanitizer.
#include <latch>
#include <thread>

#include "fixture.h"

namespace cubinet::test {
namespace {

class Threads : public Runtime {
 protected:
  static constexpr int thread_count = 32;
  static constexpr int rounds = 20;

  // Starts `work(thread, stream)` on all threads at once, each on one of four mixed GPUs.
  template <typename Work>
  static void on_every_thread(const Work& work) {
    std::latch start(thread_count);
    std::vector<std::jthread> threads(thread_count);
    for (int i = 0; i < thread_count; ++i) {
      threads[i] = std::jthread([&, i] {
        CUstream own = stream_on(i % 4);
        start.arrive_and_wait();
        for (int round = 0; round < rounds; ++round) work(i, i % 8 < 4 ? own : nullptr);
      });
    }
  }

  void SetUp() override {
    boot_gpus({80, 86, 90, 80});
    // A load logs its choice before it ends. Pausing there lets other threads in, even on one core.
    cubinet_set_log(
        [](cubinet_log_level level, const char* message, void* self) {
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
          if (level == CUBINET_LOG_WARNING)
            static_cast<Threads*>(self)->warnings.emplace_back(message);
        },
        this);
  }
};

TEST_F(Threads, ThirtyTwoOnMixedGpusLoadEachImageOnce) {
  on_every_thread([&](int thread, CUstream stream) {
    cubinet_launch request = one_thread(stream);
    request.shared_memory = 50000 + thread;
    EXPECT_THAT(launch(kernel("staged"), request), Succeeds());
    EXPECT_THAT(launch(tiles(), {.stream = stream, .work = {9, 9, 1}}), Succeeds());
  });
  EXPECT_EQ(sim::launches().size(), 2 * thread_count * rounds);
  EXPECT_EQ(sim::calls("cuLibraryLoadData"), 6);
  EXPECT_THAT(loaded(), testing::UnorderedElementsAre("0:sm_80", "0:sm_80", "1:sm_86", "1:sm_86",
                                                      "2:sm_90", "2:sm_90a", "3:sm_80", "3:sm_80"));
}

TEST_F(Threads, UnderEagerLoadingEachContextGetsEachImageOnce) {
  set_variable("CUDA_MODULE_LOADING", "EAGER");
  on_every_thread([&](int /*thread*/, CUstream stream) {
    EXPECT_THAT(launch(tiles(), {.stream = stream, .work = {9, 9, 1}}), Succeeds());
  });
  EXPECT_THAT(loaded(), testing::UnorderedElementsAre("0:sm_80", "1:sm_86", "2:sm_90a", "3:sm_80"));
}

// Each thread keeps to one call, so that no other call's lock puts the threads in order.
TEST_F(Threads, ThirtyTwoOnMixedGpusCanMixEveryKindOfCall) {
  sim::reject_images("sm_86", CUDA_ERROR_INVALID_IMAGE);
  cubinet_kernel* count = kernel("count");
  const std::function<cubinet_status(CUstream)> calls[] = {
      [&](CUstream stream) { return launch_count(one_thread(stream)); },
      [&](CUstream s) { return cubinet_kernel_variable(count, s, "counter", nullptr, nullptr); },
      [&](CUstream stream) {
        CUfunction function = nullptr;
        return cubinet_kernel_handles(count, stream, nullptr, nullptr, &function);
      },
      [&](CUstream) {
        const char* why = nullptr;
        return cubinet_kernel_predict(count, cubinet_bundle_pool(bundle, 0), nullptr, nullptr,
                                      &why);
      },
      [&](CUstream) {
        const cubinet_ranked_gpu* best = nullptr;
        return cubinet_bundle_ranked_gpu(bundle, 0, &best);
      },
      [](CUstream) { return cubinet_check_process(CUBINET_ANY_DEVICE, nullptr, nullptr); },
      [](CUstream stream) {
        cubinet_bundle* own = nullptr;
        cubinet_bundle_open_embedded(&ops_cubinet, &own);
        const cubinet_status status =
            cubinet_kernel_load(cubinet_bundle_kernel(own, 0), stream, nullptr);
        cubinet_bundle_close(own);
        return status;
      }};
  on_every_thread([&](int thread, CUstream stream) {
    EXPECT_THAT(calls[thread % std::size(calls)](stream), Succeeds());
  });
  EXPECT_THAT(warnings, testing::Contains(HasSubstr("sm_86")));
}

TEST_F(Threads, OneCanBeCancelledInsideTheLibrary) {
  bool returned = false;
  std::thread([&] {
    cubinet_bundle* opened = nullptr;
    pthread_cancel(pthread_self());
    cubinet_bundle_open_file(OPS_BUNDLE, &opened);
    returned = true;
  }).join();
  EXPECT_FALSE(returned);
}

TEST_F(Threads, EachHasItsOwnLastError) {
  cubinet_kernel* found = nullptr;
  cubinet_bundle_find_kernel(bundle, nullptr, "mine", &found);
  std::thread([&] {
    EXPECT_STREQ(cubinet_last_error(), "");
    cubinet_bundle_find_kernel(bundle, nullptr, "theirs", &found);
  }).join();
  EXPECT_THAT(cubinet_last_error(), HasSubstr("`mine`"));
}

}  // namespace
}  // namespace cubinet::test
