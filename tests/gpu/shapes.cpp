#include "shapes.h"

namespace cubinet::kit {
namespace {

void need_clusters(const Rig& rig) {
  if (rig.gpu.sm < 90) throw Skipped("this GPU has no clusters");
}

void expect_threads(const Rig& rig, const char* kernel, const Launch& launch, int expected) {
  upload(rig.data, {0});
  rig.bundle.kernel(kernel).launch(launch, rig.data);
  const int threads = download(rig.data, 1)[0];
  expect(threads == expected, std::to_string(threads) + " threads of `" + kernel + "` ran, not " +
                                  std::to_string(expected));
}

// The driver is asked too, to show that the loader refuses nothing that would have run.
void expect_refusal(Rig& rig, const char* name, const Dim3& grid, const Dim3& block) {
  const Kernel kernel = rig.bundle.kernel(name);
  void* arguments[] = {static_cast<void*>(&rig.data)};
  const size_t size = sizeof rig.data;
  const cubinet_status status = cubinet_kernel_launch(
      kernel.get(), Launch(rig.stream).grid(grid).block(block).get(), arguments, &size, 1);
  expect(status == CUBINET_ERROR_BAD_LAUNCH && cubinet_last_driver_error() == 0,
         "the loader passed on a launch that is too large");
  const std::string refusal = cubinet_last_error();
  expect(driver_launch(kernel.handles().function, grid, block, rig.stream, arguments) != 0,
         "the driver takes what the loader refuses: " + refusal);
}

}  // namespace

std::string clusters(Rig& rig) {
  const Kernel ranks = rig.bundle.kernel("ranks");
  if (rig.gpu.sm < 90) {
    expect(cubinet_kernel_load(ranks.get(), nullptr, nullptr) == CUBINET_ERROR_DECLARED_GAP,
           "a GPU without clusters was not reported as a declared gap");
    return "none on this GPU, which the loader reports as a declared gap";
  }
  ranks.launch(Launch(rig.stream).grid(8), rig.data);
  expect(download(rig.data, 8) == Numbers{400, 401, 402, 403, 400, 401, 402, 403},
         "the blocks did not run in clusters of four");
  return "of four blocks";
}

std::string block_size(Rig& rig) {
  need_clusters(rig);
  if (CUDART_VERSION < 13000) throw Skipped("the kit must be built with CUDA 13");
  expect_threads(rig, "count_in_fours", Launch(rig.stream).grid(3), 3 * 4 * 64);
  // Five tiles by one, which take three clusters.
  expect_threads(rig, "count_in_fours", Launch(rig.stream).work(41), 3 * 4 * 64);
  expect_threads(rig, "count_in_ones", Launch(rig.stream).grid(3), 3 * 64);
  expect_refusal(rig, "count_in_fours", {1, 32768}, 1);
  return "the grid counts clusters, and its limit counts blocks";
}

std::string open_cluster_size(Rig& rig) {
  need_clusters(rig);
  for (const int size : {1, 4})
    expect_threads(rig, "count_in_any", Launch(rig.stream).grid(4).block(8).cluster(size), 4 * 8);
  return "clusters of one block and of four";
}

std::string limits(Rig& rig) {
  expect_threads(rig, "count_threads", Launch(rig.stream).grid(1).block({4, 4, 64}), 1024);
  expect_threads(rig, "count_threads", Launch(rig.stream).grid({1, 1, 65535}).block(1), 65535);
  for (const Dim3& block : {Dim3(1, 1, 65), Dim3(1025), Dim3(16, 16, 5)})
    expect_refusal(rig, "count_threads", 1, block);
  for (const Dim3& grid : {Dim3(1, 65536), Dim3(1, 1, 65536)})
    expect_refusal(rig, "count_threads", grid, 1);
  return "a block is at most 64 deep, and the driver refuses what the loader does";
}

}  // namespace cubinet::kit
