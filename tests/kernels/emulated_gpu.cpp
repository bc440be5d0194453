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
  static const Manifest manifests[] = {manifest_of(REFERENCE_BUNDLE),
                                       manifest_of(BASELINES_BUNDLE)};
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
  const std::string stem =
      found.module->name + "-" + fs::path(found.variant->source).stem().string();
  for (const int built_as : {like, 80, 75}) {
    fs::path path = fs::path(HOST_KERNELS) / (stem + "-" + std::to_string(built_as) + ".so");
    if (fs::exists(path)) return path;
  }
  throw std::runtime_error(stem + " was not built for the host");
}

// Each kernel takes one struct that is too large for registers, so it can be given a longer one.
struct Parameters {
  alignas(8) std::byte bytes[256];
};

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

  Parameters parameters{};
  if (launch.parameters.size() > sizeof parameters) throw std::runtime_error("too many parameters");
  std::memcpy(&parameters, launch.parameters.data(), launch.parameters.size());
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
  sim::configure({.gpus = {{.sm = sm}}});
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  attach(*this);
}

EmulatedGpu::EmulatedGpu() { attach(*this); }
EmulatedGpu::~EmulatedGpu() { sim::set_executor({}); }

}  // namespace cubinet::test
