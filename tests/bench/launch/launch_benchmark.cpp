// What a warm launch adds to the driver's own call. The simulated driver returns from a
// launch at once, so the differences between these rows are the loader's cost.
#include <benchmark/benchmark.h>

#include <cubinet/cubinet.hpp>

#include "ops.cubinet.h"
#include "simulator.h"

namespace {

using cubinet::Launch;

// Eight GPUs, with the last current: the longest search for a stream's context.
struct Bench {
  Bench() {
    cubinet::sim::configure({.gpus = std::vector<cubinet::sim::Gpu>(8, {90})});
    cuInit(0);
    for (int device = 0; device < 8; ++device) {
      CUcontext context = nullptr;
      cuDevicePrimaryCtxRetain(&context, device);
      cuCtxSetCurrent(context);
      cuStreamCreate(&stream, 0);
      scale.load(stream);
    }
    tiles.load(stream);
    cubinet::sim::set_recording(false);
  }

  cubinet::Bundle bundle{ops_cubinet};
  cubinet::Kernel scale = bundle.kernel("scale");
  cubinet::Kernel tiles = bundle.kernel("tiled", "tiles");
  CUstream stream = nullptr;
  float* data = nullptr;
  double factor = 2;
  int count = 0;
};

void driver_launch(benchmark::State& state) {
  Bench bench;
  const auto handle = reinterpret_cast<CUfunction>(bench.scale.handles().kernel);
  while (state.KeepRunning()) {
    void* arguments[] = {static_cast<void*>(&bench.data), &bench.factor, &bench.count};
    cuLaunchKernel(handle, 8, 1, 1, 256, 1, 1, 0, bench.stream, arguments, nullptr);
  }
}

void driver_query(benchmark::State& state) {
  const Bench bench;
  CUcontext context = nullptr;
  while (state.KeepRunning()) cuStreamGetCtx(bench.stream, &context);
}

void cubinet_default_stream(benchmark::State& state) {
  const Bench bench;
  while (state.KeepRunning())
    bench.scale.launch(Launch().grid(8).block(256), bench.data, bench.factor, bench.count);
}

void cubinet_own_stream(benchmark::State& state) {
  const Bench bench;
  while (state.KeepRunning())
    bench.scale.launch(Launch(bench.stream).grid(8).block(256), bench.data, bench.factor,
                       bench.count);
}

// The grid, block, cluster and shared memory all come from the variant.
void cubinet_from_needs(benchmark::State& state) {
  const Bench bench;
  while (state.KeepRunning()) bench.tiles.launch(Launch(bench.stream).work({300, 100}), bench.data);
}

BENCHMARK(driver_launch);
BENCHMARK(driver_query);
BENCHMARK(cubinet_default_stream);
BENCHMARK(cubinet_own_stream);
BENCHMARK(cubinet_from_needs);

}  // namespace
