#include "questions/calls.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "questions/images.h"

namespace cubinet::kit::ask {
namespace {

template <typename Load>
Answer run_after_overwriting(const Load& load) {
  std::string image = fatbin({cubin_for(start())});
  const auto loaded = load(image);
  std::ranges::fill(image, '\0');
  return outcome([&] { return run(loaded); });
}

int device_count() {
  int count = 0;
  MUST(cuInit, 0);
  MUST(cuDeviceGetCount, &count);
  return count;
}

// Two GPUs, and a cubin that only one of them can run.
struct UnlikeGpus {
  UnlikeGpus() {
    for (int device = 0, count = device_count(); device < count; ++device) {
      if (sm_of(device) > sm_of(own)) own = device;
      if (sm_of(device) < sm_of(other)) other = device;
    }
    const Entry cubin = cubin_for(sm_of(own));
    if (cubin.sm <= sm_of(other)) throw Skipped("it needs two GPUs of different generations");
    image = fatbin({cubin});
  }

  Answer run_on_each(CUlibrary library) const {
    const auto run_on = [&](int device) {
      return outcome([&] {
        MUST(cuCtxSetCurrent, primary_context(device));
        return run(library);
      });
    };
    const Answer elsewhere = run_on(other);
    return "other GPU: " + elsewhere + "; own GPU: " + run_on(own);
  }

  int own = 0;
  int other = 0;
  std::string image;
};

CUstream new_stream() {
  CUstream stream = nullptr;
  MUST(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

// As the loader launches: with a CUkernel, which belongs to no context.
Answer launch_beside(CUcontext current, CUstream stream) {
  CUlibrary library = load_library(fatbin({cubin_for(sm_of(0))}));
  CUkernel kernel = nullptr;
  MUST(cuLibraryGetKernel, &kernel, library, "count_threads");
  function_in(library);
  Counter counter;
  MUST(cuCtxSetCurrent, current);
  return outcome([&] {
    counter.launch(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, stream);
    MUST(cuCtxSetCurrent, primary_context(0));
    return counter.read() == 1 ? "runs" : "launches, but computes nothing";
  });
}

Answer during_capture(const std::function<void(CUstream)>& call) {
  CUstream stream = new_stream();
  MUST(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  const Answer itself = outcome([&] {
    call(stream);
    return "succeeds";
  });
  CUgraph graph = nullptr;
  const bool survives = DRIVER(cuStreamEndCapture)(stream, &graph) == CUDA_SUCCESS;
  return itself + (survives ? "; the capture survives" : "; the capture is lost");
}

}  // namespace

Answer module_image_lifetime() { return run_after_overwriting(load_module); }
Answer library_image_lifetime() { return run_after_overwriting(load_library); }

Answer jit_log_lifetime() {
  start();
  const std::string ptx = sample("ptx_12", 75).edited("ret;", "bad;").bare();
  static char log[4096];
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a size in a pointer's place
  static void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUlibrary library = nullptr;
  const CUresult loading =
      DRIVER(cuLibraryLoadData)(&library, ptx.c_str(), names, values, 2, nullptr, nullptr, 0);
  if (*log != '\0') return "during cuLibraryLoadData";
  if (loading == CUDA_SUCCESS) outcome([&] { return run(library); });
  return *log != '\0' ? "after cuLibraryLoadData" : "never";
}

Answer eager_refusal() {
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  return other_gpus_cubin();
}

Answer lookup_without_context() {
  MUST(cuInit, 0);
  const std::string image = fatbin({cubin_for(sm_of(0) < 80 ? 80 : 75)});
  return outcome([&] {
    CUkernel kernel = nullptr;
    MUST(cuLibraryGetKernel, &kernel, load_library(image), "count_threads");
    return "succeeds";
  });
}

Answer unlike_gpus_lazy() {
  const UnlikeGpus gpus;
  primary_context(gpus.other);
  MUST(cuCtxSetCurrent, primary_context(gpus.own));
  return outcome([&] { return gpus.run_on_each(load_library(gpus.image)); });
}

Answer unlike_gpus_eager() {
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  return unlike_gpus_lazy();
}

Answer unlike_gpus_later_context() {
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  const UnlikeGpus gpus;
  MUST(cuCtxSetCurrent, primary_context(gpus.own));
  return outcome([&] { return gpus.run_on_each(load_library(gpus.image)); });
}

Answer stream_without_context() {
  start();
  return launch_beside(nullptr, new_stream());
}

Answer stream_of_other_gpu() {
  if (device_count() < 2) throw Skipped("it needs two GPUs");
  start();
  return launch_beside(primary_context(1), new_stream());
}

Answer null_stream_without_context() {
  start();
  return launch_beside(nullptr, nullptr);
}

Answer load_during_capture() {
  const std::string image = fatbin({cubin_for(start())});
  return during_capture([&](CUstream) { function_in(load_library(image)); });
}

Answer device_of_capturing_stream() {
  if (cuda_level() < 12080) throw Skipped("it needs a driver for CUDA 12.8 or later");
  start();
  return during_capture([](CUstream stream) {
    CUdevice device = 0;
    MUST(cuStreamGetDevice, stream, &device);
  });
}

Answer after_fork() {
  start();
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = page == MAP_FAILED ? -1 : fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  char* shared = static_cast<char*>(page);
  if (child == 0) {
    outcome([] {
      device_count();
      return "succeeds";
    }).copy(shared, 200);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  return *shared != '\0' ? shared : "the child dies";
}

}  // namespace cubinet::kit::ask
