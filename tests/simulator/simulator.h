// Controls a simulated libcuda.so.1, which plays any set of GPUs and any driver.
//
// It shares no code with runtime/: it reads the images it is given and applies
// NVIDIA's documented rules itself, so it is an independent oracle for the
// loader. PTX goes through the real ptxas. Device memory is host memory, work
// completes at once, and a launch is checked and recorded but computes nothing.
//
// A test links `cubinet_simulator`; dlopen("libcuda.so.1") then finds it. Any
// other program gets it from LD_LIBRARY_PATH and is configured by environment:
//
//   CUBINET_SIM_RECORD      a record of the GPU kit to replay; the next three override it
//   CUBINET_SIM_GPUS        "8.0,8.9=Some Name,9.0"; empty for none; one 8.0 if unset
//   CUBINET_SIM_CUDA        the driver's CUDA level, such as 12040
//   CUBINET_SIM_INIT_ERROR  what cuInit returns, such as 803
//   CUBINET_SIM_PTXAS       the JIT compiler
//   CUBINET_SIM_TRACE       a file that gets one line per load and launch
//
// The first cuInit after `configure` reads CUDA_VISIBLE_DEVICES,
// CUDA_MODULE_[DATA_]LOADING, CUDA_DISABLE_[PTX_]JIT and CUDA_FORCE_[PTX_]JIT.
//
// It gives the answers of docs/hardware.md. Where those and NVIDIA's promises
// end, it takes the reading that is hardest on its caller: with several GPUs an
// unusable image fails only when a context needs it, and the JIT log buffer is
// written then; a primary context keeps its address when it is made anew; a
// Tegra GPU takes only its own cubins. Where NVIDIA's sources can be read in
// several ways, `Machine` chooses, and the default is again the hardest.
//
// Calls newer than the played driver are hidden from cuGetProcAddress. dlsym
// still finds them, and they return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <cuda.h>

namespace cubinet::sim {

struct Gpu {
  int sm = 80;       // major * 10 + minor
  std::string name;  // if empty: "Simulated GPU (sm_80)"
  int multiprocessors = 64;
  std::size_t memory = std::size_t{16} << 30;
  std::map<int, int> attributes;  // of a recorded GPU; if empty, they follow from the above
};

/// cuda.h says that an eager driver loads a library into every context, present and future, but not
/// what a refusal in one of them does. With one GPU, docs/hardware.md has the answer.
enum class EagerRefusal {
  fails_the_load,    // cuLibraryLoadData fails, and so does the making of a later context
  fails_the_lookup,  // from then on, cuLibraryGetKernel fails in every context
  stays_local,       // only that context cannot use the library
};

struct Machine {
  std::vector<Gpu> gpus;
  int cuda = CUDA_VERSION;  // what cuDriverGetVersion reports
  CUresult init_error = CUDA_SUCCESS;
  bool jit_library = true;  // false: PTX fails with CUDA_ERROR_JIT_COMPILER_NOT_FOUND
  std::string ptxas;        // if empty: that of the toolkit this was built with
  std::string trace_file;
  // Whether a driver before CUDA 13 launches only in the current context. cuda.h says that it need
  // not be, and NVIDIA's CCCL that it must.
  bool launches_need_current_context = true;
  EagerRefusal eager_refusal = EagerRefusal::fails_the_load;

  // The other points on which drivers differ, or may. The GPU kit has a question for each.
  CUresult launch_outside_context = CUDA_ERROR_INVALID_HANDLE;  // where that is refused
  CUresult newer_major_cubin = CUDA_ERROR_INVALID_IMAGE;
  CUresult device_of_capturing_stream = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  CUresult after_fork = CUDA_ERROR_NOT_INITIALIZED;  // of every call, if cuInit came before
  bool tegra_takes_related_cubins = false;           // sm_80 on Orin, and sm_101 on Thor
  bool reads_concatenated_entries = false;           // those of nvcc's --concat
  bool forced_jit_spares_bare_cubins = true;
  bool loads_disturb_captures = true;
  bool grid_limit_counts_blocks = true;  // even when the grid counts clusters
};

/// The machine in a record of the GPU kit: its driver, its GPUs with their attributes, and its
/// answers wherever `Machine` has a choice. Throws std::runtime_error.
Machine machine_from_record(const std::string& path);

/// Starts afresh as `machine`, before cuInit: handles die, and records, counts, injected failures
/// and the executor are forgotten. No other thread may be inside the driver.
void configure(const Machine& machine);

/// Starts afresh as the machine that the environment describes.
void reset();

enum class ImageKind { none, cubin, ptx };
using Dim3 = std::array<unsigned, 3>;

/// One attempt to put a library or module into a context.
struct Load {
  int device = 0;
  ImageKind kind = ImageKind::none;  // none: no image fitted
  std::string target;                // of the chosen image: "sm_90a", "compute_80"
  CUresult result = CUDA_SUCCESS;
};

/// One launch that passed the driver's checks. A captured one appears each time its graph runs.
struct Launch {
  std::string kernel;
  int device = 0;
  std::string target;  // as in Load
  Dim3 grid{};         // in blocks, and with the block, as the kernel sees them
  Dim3 block{};
  Dim3 cluster{1, 1, 1};
  unsigned shared_memory = 0;  // dynamic
  CUstream stream = nullptr;   // as passed; a per-thread entry point turns null into PER_THREAD
  std::vector<std::byte> parameters;  // laid out as the kernel sees them, with zero padding
  bool from_graph = false;
  std::map<std::string, CUdeviceptr> variables;  // of the kernel's module
};

std::vector<Load> loads();
std::vector<Launch> launches();

/// Calls so far of an entry point, by the name that cuGetProcAddress takes: "cuMemAlloc".
/// Here and in `fail_calls`, an unknown name throws std::invalid_argument.
std::uint64_t calls(std::string_view entry_point);
std::uint64_t total_calls();

/// Makes an entry point return `error`, until this is called again with CUDA_SUCCESS.
/// CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER also hides it from cuGetProcAddress.
void fail_calls(std::string_view entry_point, CUresult error);

/// Makes a load that chooses an image of `target` ("sm_90a", "compute_80") fail with `error`.
void reject_images(const std::string& target, CUresult error);

/// One call of cuStreamWaitEvent.
struct Wait {
  CUstream stream = nullptr;
  CUstream producer = nullptr;  // that the event was recorded on
  int producers_device = 0;
};
std::vector<Wait> waits();

/// While a stream is held up, the events that were recorded on it are not ready.
void hold_up(CUstream stream, bool is_held);

/// For benchmarks. While off, no call is counted and a launch succeeds at once, unchecked and with
/// no lock. cuCtxGet{Current,Device,Id} and cuStreamGetCtx never take a lock.
void set_recording(bool on);

/// Sets what stands in for the GPU: it is called for each launch, and may run a host version of the
/// kernel, since device pointers are host addresses.
void set_executor(std::function<void(const Launch&)> executor);

}  // namespace cubinet::sim
