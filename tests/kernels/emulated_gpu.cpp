#include "emulated_gpu.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/bundle.h"
#include "simulator.h"

// The leak checker fails under a debugger and in some containers, and kernels allocate nothing.
// Looking for frames that outlive their function would need notice of every switch of fiber.
// NOLINTNEXTLINE(bugprone-reserved-identifier): AddressSanitizer's name
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0:detect_stack_use_after_return=0:quarantine_size_mb=16";
}

namespace cubinet::test {
namespace {

namespace fs = std::filesystem;

struct Match {
  const Module* module;
  const Variant* variant;
  const Image* image;
  const Kernel* kernel;
};

void add_matches(const Module& module, const sim::Launch& launch, std::vector<Match>& matches) {
  for (const Variant& variant : module.variants) {
    for (const Image& image : variant.images) {
      const Kernel* kernel = image.find_kernel(launch.kernel);
      if (kernel != nullptr && to_string(image.traits.target) == launch.target &&
          kernel->launch.block == launch.block &&
          kernel->launch.shared_memory == launch.shared_memory)
        matches.push_back({&module, &variant, &image, kernel});
    }
  }
}

// With nothing of the tool's, so that a program built from the installed package can link this.
Manifest manifest_of(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return read_bundle_head(bytes.view()).manifest;
}

Match match(const sim::Launch& launch) {
  static const Manifest manifests[] = {manifest_of(REFERENCE_BUNDLE), manifest_of(BASELINES_BUNDLE),
                                       manifest_of(SWEEP_BUNDLE)};
  std::vector<Match> matches;
  for (const Manifest& manifest : manifests)
    for (const Module& module : manifest.modules) add_matches(module, launch, matches);
  if (matches.size() != 1)
    throw std::runtime_error("the launch of " + launch.kernel +
                             " does not fit exactly one variant");
  return matches[0];
}

// A source is built for the host once for each way in which it depends on the GPU.
fs::path library_for(const Match& found) {
  const int sm = found.image->traits.target.sm;
  int like = sm;
  if (sm > 90) like = 90;
  if (sm == 89 || sm >= 120) like = 86;
  const std::string& module = found.module->name;
  const std::string stem = module.starts_with("sweep-")
                               ? "sweep"
                               : module + "-" + fs::path(found.variant->source).stem().string();
  for (const int built_as : {like, 80, 75}) {
    fs::path path = fs::path(HOST_KERNELS) / (stem + "-" + std::to_string(built_as) + ".so");
    if (fs::exists(path)) return path;
  }
  throw std::runtime_error(stem + " was not built for the host");
}

// Kernels take only structs that are too large for registers. The host passes those one after
// another on the stack, so one longer struct can stand for them all.
struct Parameters {
  alignas(8) std::byte bytes[640];
};

Parameters parameters_of(const Kernel& kernel, const sim::Launch& launch) {
  Parameters packed{};
  size_t end = 0;
  for (const Parameter& parameter : kernel.parameters) {
    if (end + parameter.size > sizeof packed) throw std::runtime_error("too many parameters");
    std::memcpy(packed.bytes + end, &launch.parameters.at(parameter.offset), parameter.size);
    end += parameter.size;
  }
  return packed;
}

void execute(EmulatedGpu& gpu, const sim::Launch& launch) {
  const Match found = match(launch);
  gpu.source = found.variant->source;
  gpu.target = launch.target;
  if (gpu.logs_launches)
    std::fprintf(stderr, "GPU %d, %s stream: %s of %s, grid %ux%ux%u\n", launch.device,
                 launch.stream ? "own" : "null", gpu.target.c_str(), gpu.source.c_str(),
                 launch.grid[0], launch.grid[1], launch.grid[2]);
  const fs::path path = gpu.substitute.empty() ? library_for(found) : gpu.substitute;
  void* library = dlopen(path.c_str(), RTLD_NOW);
  void* symbol = library ? dlsym(library, launch.kernel.c_str()) : nullptr;
  if (!symbol) throw std::runtime_error(dlerror());

  const Parameters parameters = parameters_of(*found.kernel, launch);
  gpu.report = emulator::run({{launch.grid[0], launch.grid[1], launch.grid[2]},
                              launch.block[0],
                              launch.shared_memory,
                              found.kernel->shared_memory,
                              found.kernel->registers,
                              found.image->traits.target.sm},
                             gpu.schedule,
                             [&] { reinterpret_cast<void (*)(Parameters)>(symbol)(parameters); });
}

void attach(EmulatedGpu& gpu) {
  sim::set_executor([&gpu](const sim::Launch& launch) {
    try {
      execute(gpu, launch);
    } catch (const std::exception& error) {
      gpu.report = {.fault = error.what()};
    }
  });
}

}  // namespace

EmulatedGpu::EmulatedGpu(int sm) {
  // So few that small problems give a persistent block several tiles.
  sim::configure({.gpus = {{.sm = sm, .multiprocessors = 2}}});
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  attach(*this);
}

EmulatedGpu::EmulatedGpu() { attach(*this); }
EmulatedGpu::~EmulatedGpu() { sim::set_executor({}); }

}  // namespace cubinet::test
