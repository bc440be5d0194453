// The checks that the driver makes before a launch, and the hand-over to the executor.
#include <cstring>
#include <utility>

#include "driver.h"

namespace cubinet::sim {
namespace {

/// A launch takes a CUfunction of the stream's context, or a CUkernel, which loads there.
Function& resolve(CUfunction handle, Context& context) {
  if (object_of<Kernel>(handle)) {
    const auto& kernel = live<Kernel>(handle);
    return function_in(module_in(*kernel.library, context), kernel.name);
  }
  auto& function = live<Function>(handle);
  require(function.module->context == &context, CUDA_ERROR_INVALID_HANDLE);
  return function;
}

/// Under `.blocksareclusters` the caller's grid counts clusters (PTX ISA), and the only block that
/// is defined is 1, which stands for the declared one (Programming Guide, "Blocks as Clusters").
void expand_clusters(Launch& launch, const KernelCode& code) {
  require(launch.block == Dim3{1, 1, 1});
  launch.block = code.required_block.value();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const unsigned blocks = code.required_cluster.value()[axis];
    require(launch.grid[axis] <= max_grid[axis] / blocks ||
            !driver().machine.grid_limit_counts_blocks);
    launch.grid[axis] *= blocks;
  }
}

void check_extent(const Dim3& extent, const Dim3& limit) {
  for (std::size_t axis = 0; axis < 3; ++axis)
    require(extent[axis] >= 1 && extent[axis] <= limit[axis]);
}

void check_shape(const Launch& launch, const Function& function) {
  check_extent(launch.block, max_block);
  const KernelCode& code = *function.code;
  const std::uint64_t threads = volume(launch.block);
  require(threads <= max_block_threads);
  require(!code.launch_bounds || threads <= volume(*code.launch_bounds));
  require(!code.required_block || launch.block == *code.required_block);
  require(std::cmp_less_equal(threads, threads_that_fit(code.registers)),
          CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  require(
      std::cmp_less_equal(launch.shared_memory,
                          attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)));
}

Dim3 checked_cluster(const CUlaunchConfig& config, const Launch& launch, const Function& function) {
  const auto value = [&](CUfunction_attribute attribute) {
    return static_cast<unsigned>(attribute_of(function, attribute));
  };
  const Dim3 required{value(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                      value(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                      value(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  const bool is_fixed = required != Dim3{};
  Dim3 cluster = is_fixed || function.code->explicit_cluster ? required : Dim3{1, 1, 1};
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const CUlaunchAttribute& attribute = (&at(config.attrs))[i];
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
    const auto& [x, y, z] = attribute.value.clusterDim;
    cluster = {x, y, z};
  }

  constexpr auto invalid = CUDA_ERROR_INVALID_CLUSTER_SIZE;
  unsigned largest = value(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0 ? 16 : 8;
  if (device_at(launch.device).gpu.sm < first_cluster_sm) largest = 1;
  require(!is_fixed || cluster == required, invalid);
  for (std::size_t axis = 0; axis < 3; ++axis)
    require(cluster[axis] >= 1 && launch.grid[axis] % cluster[axis] == 0, invalid);
  require(volume(cluster) <= largest, invalid);
  return cluster;
}

std::vector<std::byte> packed_parameters(const KernelCode& code, void** extra) {
  const std::byte* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; reinterpret_cast<std::uintptr_t>(extra[0]) != CU_LAUNCH_PARAM_END_AS_INT; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
      buffer = static_cast<const std::byte*>(extra[1]);
    } else {
      require(key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
      size = static_cast<const std::size_t*>(extra[1]);
    }
  }
  require(at(size) == code.parameter_bytes, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  require(buffer != nullptr || *size == 0);
  return {buffer, buffer + *size};
}

std::vector<std::byte> gathered_parameters(const KernelCode& code, void** pointers) {
  std::vector<std::byte> bytes(code.parameter_bytes);
  for (const auto [offset, size] : code.parameters) {
    require(pointers != nullptr && *pointers != nullptr);
    std::memcpy(bytes.data() + offset, *pointers++, size);
  }
  return bytes;
}

void check_context(const Context& context, CUstream stream) {
  const Machine& machine = driver().machine;
  if (machine.cuda >= 13000 || !machine.launches_need_current_context || is_current(context))
    return;
  invalidate_capture(stream);
  throw Failure{machine.launch_outside_context};
}

void launch_kernel(const CUlaunchConfig& config, CUfunction handle, void** pointers, void** extra) {
  Context& context = context_of(config.hStream);
  check_context(context, config.hStream);
  const Function& function = resolve(handle, context);
  Launch launch{.kernel = function.name,
                .device = context.device,
                .target = function.module->target,
                .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                .shared_memory = config.sharedMemBytes,
                .variables = function.module->variables};
  check_extent(launch.grid, max_grid);
  if (function.code->blocks_are_clusters) expand_clusters(launch, *function.code);
  check_shape(launch, function);
  launch.cluster = checked_cluster(config, launch, function);
  require(pointers == nullptr || extra == nullptr);
  launch.parameters = extra ? packed_parameters(*function.code, extra)
                            : gathered_parameters(*function.code, pointers);

  submit(config.hStream, [launch, &function](CUstream stream, bool from_graph) mutable {
    require(function.alive, CUDA_ERROR_INVALID_HANDLE);  // a graph may outlive its code
    launch.stream = stream;
    launch.from_graph = from_graph;
    record(launch);
    if (driver().executor) driver().executor(launch);
  });
}

bool recording() { return driver().recording.load(std::memory_order_relaxed); }

}  // namespace

extern "C" {

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z,
                        unsigned shared_memory, CUstream stream, void** pointers, void** extra) {
  if (!recording()) return CUDA_SUCCESS;
  return call(__func__, [&] {
    launch_kernel({grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_memory, stream},
                  function, pointers, extra);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** pointers,
                          void** extra) {
  if (!recording()) return CUDA_SUCCESS;
  return call(__func__, [&] { launch_kernel(at(config), function, pointers, extra); });
}

}  // extern "C"
}  // namespace cubinet::sim
