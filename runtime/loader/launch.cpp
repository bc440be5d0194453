#include "loader/launch.h"

#include <algorithm>
#include <cstring>

#include "core/gpu.h"
#include "core/launch_limits.h"
#include "loader/loading.h"

namespace cubinet::loader {
namespace {

constexpr size_t most_attributes = 15;
constexpr cubinet_dim3 single{1, 1, 1};

bool is_given(const cubinet_dim3& d) { return (d.x | d.y | d.z) != 0; }
bool has_zero(const cubinet_dim3& d) { return d.x == 0 || d.y == 0 || d.z == 0; }
bool equal(const cubinet_dim3& a, const cubinet_dim3& b) {
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

[[gnu::cold]] std::string text(const cubinet_dim3& d) {
  return join({number(d.x), "x", number(d.y), "x", number(d.z)});
}

[[gnu::cold]] std::string text(const size_t* sizes, size_t count) {
  std::string list = "(";
  for (size_t i = 0; i < count; ++i) list += join({i == 0 ? "" : ", ", number(sizes[i])});
  return list + ")";
}

[[noreturn, gnu::cold]] void refuse(const Placement& placed, Words problem, Words help,
                                    cubinet_status status = CUBINET_ERROR_BAD_LAUNCH,
                                    int driver_error = 0) {
  fail(status, {"cannot launch ", placed.label(), ": ", join(problem)}, help, driver_error);
}

void check_parameters(const Placement& placed, const void* const* arguments, const size_t* sizes,
                      size_t count) {
  const cubinet_choice& facts = placed.choice.facts;
  bool matches = count == facts.parameter_count;
  for (size_t i = 0; matches && i < count; ++i) {
    matches = sizes[i] == facts.parameter_sizes[i];
    if (!arguments[i])
      refuse(placed, {"`arguments[", number(i), "]` is null"},
             {"point to each value, even to a null pointer"}, CUBINET_ERROR_BAD_PARAMETERS);
  }
  if (!matches)
    refuse(placed,
           {"it takes parameters of ", text(facts.parameter_sizes, facts.parameter_count),
            " bytes, and was given ", text(sizes, count)},
           {"pass exactly the kernel's parameter types; nothing is converted"},
           CUBINET_ERROR_BAD_PARAMETERS);
}

[[noreturn, gnu::cold]] void refuse_shape(const Placement& placed, const char* what,
                                          const cubinet_dim3& given, const cubinet_dim3& needed) {
  if (has_zero(given))
    refuse(placed, {"its ", what, " is ", text(given)}, {"make every dimension at least 1"});
  refuse(placed, {"it needs a ", what, " of ", text(needed), ", and was given ", text(given)},
         {"leave the ", what, " unset, to take the chosen variant's"});
}

inline cubinet_dim3 settle(const Placement& placed, const char* what, const cubinet_dim3& given,
                           const cubinet_dim3& needed) {
  if (!is_given(given)) return needed;
  if (has_zero(given) || (is_given(needed) && !equal(given, needed)))
    refuse_shape(placed, what, given, needed);
  return given;
}

[[noreturn, gnu::cold]] void refuse_size(const Placement& placed, const char* what,
                                         const cubinet_dim3& size, const char* units,
                                         const LaunchLimit& limit) {
  const auto [x, y, z] = limit.each;
  refuse(placed, {"a ", what, " of ", text(size), " ", units, " is too large for any GPU"},
         {"keep it within ", text({x, y, z}),
          limit.total == UINT64_MAX ? "" : join({", and ", number(limit.total), " in all"})});
}

// The driver would refuse it too, but without saying which limit, and might end a capture.
inline void check_size(const Placement& placed, const char* what, const cubinet_dim3& size,
                       const char* units, const LaunchLimit& limit) {
  if (!limit.allows({size.x, size.y, size.z})) refuse_size(placed, what, size, units, limit);
}

cubinet_dim3 settle_block(const Placement& placed, const cubinet_launch& request) {
  const cubinet_choice& facts = placed.choice.facts;
  // CUDA defines the launch of a kernel with __block_size__ only for a block of 1, which stands
  // for the declared one. So the caller may give either, and the driver is given 1.
  const bool is_implied = facts.grid_counts_clusters != 0;
  const cubinet_dim3 block = is_implied && equal(request.block, single)
                                 ? facts.block
                                 : settle(placed, "block", request.block, facts.block);
  if (!is_given(block))
    refuse(placed, {"no block was given, and the variant declares none"}, {"set `block`"});
  check_size(placed, "block", block, "threads", block_limit);
  if (facts.max_threads != 0 && volume(block) > facts.max_threads)
    refuse(placed, {"a block of ", text(block), " exceeds its __launch_bounds__"},
           {"use at most ", number(facts.max_threads), " threads"});
  return is_implied ? single : block;
}

unsigned settle_shared_memory(const Placement& placed, size_t given) {
  const size_t needed = placed.choice.facts.dynamic_shared_memory;
  if (given == 0) return needed;
  if (given < needed)
    refuse(placed,
           {"it needs ", number(needed), " bytes of dynamic shared memory, and was given ",
            number(given)},
           {"leave `shared_memory` unset, to take the chosen variant's"});
  if (given > placed.slot.shared_memory_allowed.load(std::memory_order_acquire))
    allow_shared_memory(placed, given);
  return given;
}

// No GPU takes a grid as large as the clamp, so an overflow is refused.
uint32_t blocks_in(uint32_t clusters, uint32_t cluster) {
  return std::min<uint64_t>(uint64_t{clusters} * cluster, UINT32_MAX);
}

uint32_t blocks_to_cover(uint32_t work, uint32_t tile, uint32_t cluster) {
  const uint32_t tiles = (work - 1) / std::max(tile, 1U) + 1;
  return cluster <= 1 ? tiles : blocks_in((tiles - 1) / cluster + 1, cluster);
}

// The blocks that will run, whatever the kernel's grid counts.
cubinet_dim3 settle_blocks(const Placement& placed, const cubinet_launch& request,
                           const cubinet_dim3& cluster) {
  const cubinet_dim3& grid = request.grid;
  if (!is_given(request.work)) {
    if (!is_given(grid)) refuse(placed, {"its grid is 0x0x0"}, {"set `grid` or `work`"});
    if (has_zero(grid)) refuse_shape(placed, "grid", grid, {});
    if (placed.choice.facts.grid_counts_clusters == 0) return grid;
    return {blocks_in(grid.x, cluster.x), blocks_in(grid.y, cluster.y),
            blocks_in(grid.z, cluster.z)};
  }
  const cubinet_dim3& work = request.work;
  const cubinet_dim3& tile = placed.choice.facts.tile;
  if (has_zero(work)) refuse_shape(placed, "work", work, {});
  if (is_given(grid))
    refuse(placed, {"both `grid` and `work` were given"}, {"leave one of them unset"});
  if (!is_given(tile))
    refuse(placed, {"`work` was given, and the variant declares no tile"},
           {"set `grid`, or declare a tile in cubinet.toml"});
  return {blocks_to_cover(work.x, tile.x, cluster.x), blocks_to_cover(work.y, tile.y, cluster.y),
          blocks_to_cover(work.z, tile.z, cluster.z)};
}

// The grid as the driver takes it.
cubinet_dim3 settle_grid(const Placement& placed, const cubinet_launch& request,
                         const cubinet_dim3& cluster) {
  const cubinet_dim3 blocks = settle_blocks(placed, request, cluster);
  check_size(placed, "grid", blocks, "blocks", grid_limit);
  if (volume(cluster) <= 1) return blocks;
  if (blocks.x % cluster.x != 0 || blocks.y % cluster.y != 0 || blocks.z % cluster.z != 0)
    refuse(placed, {"a grid of ", text(blocks), " is not in whole clusters of ", text(cluster)},
           {"round the grid up, or give `work` in its place"});
  if (placed.choice.facts.grid_counts_clusters == 0) return blocks;
  return {blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z};
}

cubinet_dim3 settle_cluster(const Placement& placed, const cubinet_launch& request) {
  const cubinet_dim3 cluster =
      settle(placed, "cluster", request.cluster, placed.choice.facts.cluster);
  check_size(placed, "cluster", cluster, "blocks", cluster_limit);
  if (volume(cluster) > 1 && !has_clusters(placed.gpu().device.sm))
    refuse(placed, {"this GPU has no clusters"},
           {"declare the cluster on a variant that requires sm_90, and leave it unset here"});
  if (volume(cluster) > largest_portable_cluster &&
      !placed.slot.large_clusters_allowed.load(std::memory_order_acquire))
    allow_large_clusters(placed);
  return cluster;
}

// The driver knows a size that is in the code, and assumes 1 unless the kernel insists on one.
bool driver_must_be_told(const Placement& placed, const cubinet_dim3& cluster) {
  const bool is_needed = placed.slot.needs_cluster_size ? is_given(cluster) : volume(cluster) > 1;
  return is_needed && cubinet::volume(placed.choice.kernel.required_cluster) == 0;
}

cu::Result submit(const Placement& placed, const cu::LaunchConfig& config,
                  const void* const* arguments) {
  const DriverApi& driver = placed.machine.driver();
  const ContextScope scope(driver, placed.context);
  if (config.attribute_count != 0)
    return driver.cuLaunchKernelEx(&config, placed.slot.launched, arguments, nullptr);
  return driver.cuLaunchKernel(placed.slot.launched, config.grid.x, config.grid.y, config.grid.z,
                               config.block.x, config.block.y, config.block.z, config.shared_memory,
                               config.stream, arguments, nullptr);
}

[[gnu::cold]] void recover(const Placement& placed, const cu::LaunchConfig& config,
                           const cubinet_dim3& cluster, const void* const* arguments,
                           cu::Result result) {
  const DriverApi& driver = placed.machine.driver();
  const bool context_is_gone = result == cu::context_is_destroyed || result == cu::invalid_context;
  if (context_is_gone && cu::is_default(config.stream) && placed.machine.revive_current_context())
    result = submit(place(placed.kernel, config.stream), config, arguments);

  const bool is_about_the_shape = result == cu::invalid_value ||
                                  result == cu::launch_out_of_resources ||
                                  result == cu::invalid_cluster_size;
  // Not refused sooner, since the size may also be set through the kernel's raw handles.
  const bool may_have_size = is_given(cluster) || config.attribute_count != 0;
  if (is_about_the_shape && placed.slot.needs_cluster_size && !may_have_size)
    refuse(placed,
           {"its __cluster_dims__() leaves the size to the launch: ", driver.describe(result)},
           {"set `cluster`"}, CUBINET_ERROR_BAD_LAUNCH, result);
  if (is_about_the_shape)
    refuse(placed,
           {"the driver refused a grid of ", text(config.grid), ", a block of ",
            text(placed.choice.facts.grid_counts_clusters != 0 ? placed.choice.facts.block
                                                               : config.block),
            is_given(cluster) ? ", a cluster of " + text(cluster) : "", " and ",
            number(config.shared_memory),
            " bytes of dynamic shared memory: ", driver.describe(result)},
           {"keep the launch within the GPU's limits; each thread uses ",
            number(placed.choice.facts.registers), " registers"},
           CUBINET_ERROR_BAD_LAUNCH, result);
  driver.check(result, {"cannot launch ", placed.label()});
}

}  // namespace

void launch(cubinet_kernel& kernel, const cubinet_launch& request, const void* const* arguments,
            const size_t* sizes, size_t count) {
  const Placement placed = place(kernel, request.stream);
  check_parameters(placed, arguments, sizes, count);
  if (request.attribute_count > most_attributes)
    refuse(placed, {"it was given ", number(request.attribute_count), " attributes"},
           {"give at most ", number(most_attributes)});

  const cubinet_dim3 cluster = settle_cluster(placed, request);
  cu::LaunchAttribute attributes[most_attributes + 1];
  cu::LaunchConfig config{settle_grid(placed, request, cluster),
                          settle_block(placed, request),
                          settle_shared_memory(placed, request.shared_memory),
                          request.stream,
                          attributes,
                          static_cast<unsigned>(request.attribute_count)};
  if (config.attribute_count != 0)
    std::memcpy(attributes, request.attributes, config.attribute_count * sizeof *attributes);
  if (driver_must_be_told(placed, cluster))
    attributes[config.attribute_count++] = {cu::LaunchAttribute::cluster_id,
                                            {cluster.x, cluster.y, cluster.z}};

  if (const cu::Result result = submit(placed, config, arguments); result != cu::success)
    recover(placed, config, cluster, arguments, result);
}

}  // namespace cubinet::loader
