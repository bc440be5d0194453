// Checks the loader on every local GPU, beside the CUDA runtime. Exits with 0 if all
// checks pass, 1 if any fails, and 2 if there is no GPU to run them on.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <string>
#include <string_view>

#include "bundles.h"
#include "gpus.h"
#include "rig.h"
#include "shapes.h"

namespace cubinet::kit {
namespace {

std::string choice_from(const Bundle& bundle, const Rig& rig) {
  const Kernel report = bundle.kernel("report");
  const cubinet_choice& loaded = report.load();
  const Prediction prediction = report.predict(rig.gpu);
  expect(prediction.choice == &loaded, loaded.target + (" loaded, yet " + prediction.why));
  return rig.running_target(report);
}

std::string choice(Rig& rig) { return choice_from(rig.bundle, rig); }

std::string results(Rig& rig) {
  for (cudaStream_t stream : {cudaStream_t{}, cudaStreamPerThread, rig.stream}) {
    rig.multiply_add(rig.bundle, stream);
    cuda(cudaDeviceSynchronize());
  }
  rig.expect_multiply_adds(3);
  return "on the legacy, per-thread and an own stream";
}

std::string ptx_fallback(Rig& rig) {
  const Bundle ptx = Bundle::from_file(rig.ptx_path);
  rig.multiply_add(ptx, rig.stream);
  rig.expect_multiply_adds(1);
  return rig.running_target(ptx.kernel("report"));
}

std::string large_shared_memory(Rig& rig) {
  const size_t bytes = rig.gpu.shared_memory;
  rig.bundle.kernel("reverse").launch(rig.one_thread().block(256).shared_memory(bytes), rig.data,
                                      rig.count);
  Numbers expected = counting(rig.count);
  std::ranges::reverse(expected);
  expect(download(rig.data, rig.count) == expected, "the data came back wrong");
  return std::to_string(bytes) + " bytes";
}

std::string variables(Rig& rig) {
  const Kernel other = rig.bundle.kernel("report");
  const void* total = other.variable("total").address;
  expect(download(total, 1)[0] == 41, "a variable lost its initial value");
  upload(other.variable("step").address, {9});
  rig.bundle.kernel("advance").launch(rig.one_thread());
  expect(download(total, 1)[0] == 50, "two kernels and the host do not share variables");
  return "__device__ and __managed__";
}

std::string foreign_stream(Rig& rig) {
  int gpus = 0;
  cuda(cudaGetDeviceCount(&gpus));
  std::async(std::launch::async, [&] { rig.multiply_add(rig.bundle, rig.stream); }).get();
  cuda(cudaSetDevice((rig.device + 1) % gpus));
  rig.multiply_add(rig.bundle, rig.stream);
  cuda(cudaSetDevice(rig.device));
  rig.expect_multiply_adds(2);
  return gpus > 1 ? "with no context current, and with another GPU's" : "with no context current";
}

std::string graph_capture(Rig& rig) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cuda(cudaStreamBeginCapture(rig.stream, cudaStreamCaptureModeGlobal));
  rig.multiply_add(rig.bundle, rig.stream);
  rig.multiply_add(rig.bundle, rig.stream);
  cuda(cudaStreamEndCapture(rig.stream, &graph));
  rig.expect_multiply_adds(0);
  cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 2; ++i) cuda(cudaGraphLaunch(executable, rig.stream));
  rig.expect_multiply_adds(4);
  cuda(cudaGraphExecDestroy(executable));
  cuda(cudaGraphDestroy(graph));
  return "a cold and a warm launch, replayed twice";
}

std::string eager_loading(Rig& rig) {
  const auto gpus = rig.bundle.ranked_gpus();
  const auto unlike = std::ranges::find_if(
      gpus, [&](const cubinet_ranked_gpu* each) { return each->gpu->sm != rig.gpu.sm; });
  if (unlike == gpus.end()) throw Skipped("it needs two GPUs of different compute capabilities");
  const char* loading = std::getenv("CUDA_MODULE_LOADING");
  if (loading == nullptr || std::string_view(loading) != "EAGER")
    throw Skipped("it needs CUDA_MODULE_LOADING=EAGER");

  // This GPU loads its cubin before the other has a context, and then again beside that context.
  cuda(cudaSetDevice((*unlike)->device));
  cuda(cudaDeviceReset());
  cuda(cudaSetDevice(rig.device));
  const std::string mine = choice(rig);
  const std::string theirs = choice_from(rig.bundle, Rig(**unlike, rig.ptx_path));
  cuda(cudaSetDevice(rig.device));
  choice_from(Bundle(kit_cubinet), rig);
  return mine + " here, beside " + theirs;
}

std::string device_reset(Rig& rig) {
  const Kernel advance = rig.bundle.kernel("advance");
  advance.launch(rig.one_thread());
  cuda(cudaDeviceSynchronize());
  cuda(cudaDeviceReset());
  advance.launch(Launch().grid(1).block(1));
  expect(download(advance.variable("total").address, 1)[0] == 42, "the kernel did not run afresh");
  return "a launch straight after it";
}

template <typename Call>
double nanoseconds_each(const Call& call) {
  constexpr int calls = 200;  // too few to fill the driver's queue
  cuda(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

// A measurement: it fails only if a launch does.
std::string launch_overhead(Rig& rig) {
  const Kernel nothing = rig.bundle.kernel("nothing");
  const Handles handles = nothing.handles();
  if (!handles.kernel)
    throw Skipped("eager loading on unlike GPUs has no CUkernel to compare with");
  const auto directly = [&](void* handle) {
    return nanoseconds_each([&] {
      if (driver_launch(handle, 1, 1, rig.stream, nullptr) != 0)
        throw std::runtime_error("the driver refused a raw handle");
    });
  };
  double by_function = 1e9;
  double by_kernel = 1e9;
  double ours = 1e9;
  for (int round = 0; round < 20; ++round) {
    by_function = std::min(by_function, directly(handles.function));
    by_kernel = std::min(by_kernel, directly(handles.kernel));
    ours = std::min(ours, nanoseconds_each([&] { nothing.launch(rig.one_thread()); }));
  }
  cuda(cudaDeviceSynchronize());
  const auto whole = [](double time) { return std::to_string(static_cast<int>(time)) + " ns"; };
  return "cubinet " + whole(ours) + "; cuLaunchKernel " + whole(by_kernel) + " with a CUkernel, " +
         whole(by_function) + " with a CUfunction";
}

struct Check {
  const char* name;
  std::string (*run)(Rig&);
};

constexpr Check checks[] = {{"choice", choice},
                            {"results", results},
                            {"PTX fallback", ptx_fallback},
                            {"large shared memory", large_shared_memory},
                            {"clusters", clusters},
                            {"block size", block_size},
                            {"open cluster size", open_cluster_size},
                            {"limits", limits},
                            {"variables", variables},
                            {"foreign stream", foreign_stream},
                            {"graph capture", graph_capture},
                            {"eager loading", eager_loading},
                            {"typed launch", typed_launch},
                            {"compact bundle", compact_bundle},
                            {"spliced bundle", spliced_bundle},
                            {"start-up check", startup_check},
                            {"device reset", device_reset},
                            {"launch overhead", launch_overhead}};

bool passes(const Check& check, const cubinet_ranked_gpu& ranked, const std::string& ptx_path) {
  bool passed = true;
  try {
    Rig rig(ranked, ptx_path);
    std::printf("  pass  %s: %s\n", check.name, check.run(rig).c_str());
  } catch (const Skipped& why) {
    std::printf("  skip  %s: %s\n", check.name, why.what());
  } catch (const std::exception& error) {
    std::printf("  FAIL  %s: %s\n", check.name, error.what());
    passed = false;
  }
  // Frees the rig's memory and stream, and keeps one failure from causing the next.
  cudaDeviceReset();
  return passed;
}

bool passes_all(Selection& selection) {
  expect(selection.arguments().size() == 1, "usage: checks PTX_BUNDLE [--list | --step NAME]");
  const Bundle bundle(kit_cubinet);
  bool passed = true;
  for (const auto& [gpu, suffix] : gpus_to_check(bundle, selection)) {
    if (selection.is_everything())
      std::printf("GPU %d: %s, sm_%d, CUDA level %d\n", gpu->device, gpu->gpu->name, gpu->gpu->sm,
                  gpu->gpu->cuda);
    for (const Check& check : checks) {
      std::string step = check.name + suffix;
      std::ranges::replace(step, ' ', '-');
      if (selection.offer(step)) passed &= passes(check, *gpu, selection.arguments()[0]);
    }
  }
  selection.expect_found();
  return passed;
}

}  // namespace
}  // namespace cubinet::kit

int main(int argc, char** argv) try {
  cubinet::kit::Selection selection(argc, argv);
  return cubinet::kit::passes_all(selection) ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 2;
}
