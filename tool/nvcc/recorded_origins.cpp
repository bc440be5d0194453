#include "nvcc/recorded_origins.h"

#include <algorithm>

#include "nvcc/host_flags.h"

namespace cubinet {

bool records_times(const StagePlan& plan, const CompileJob& job) {
  return job.root.empty() && records_lines(plan);
}

bool is_device_debug(const Stage& cicc) { return cicc.has("-g") || cicc.has("--debug_mode"); }

bool writes_tile_ir(const Stage& cicc) {
  return cicc.has("--enable-tile") && !cicc.has("--simt-only");
}

bool records_lines(const Stage& cicc) {
  return cicc.has("-generate-line-info") || is_device_debug(cicc);
}

bool records_lines(const StagePlan& plan) {
  return std::ranges::any_of(plan.stages, [](const Stage& stage) {
    return stage.tool == Tool::cicc && records_lines(stage);
  });
}

bool records_paths(const StagePlan& plan, const CompileJob& job) {
  const bool has_root = !job.root.empty();
  return std::ranges::any_of(plan.stages, [&](const Stage& stage) {
    if (stage.tool == Tool::cicc) {
      if (writes_tile_ir(stage)) return true;
      // Relocatable code links by its module id, and LTO-IR cannot be searched for it.
      const bool is_opaque = stage.has("-olto");
      if (has_root) return is_device_debug(stage) || (is_opaque && records_lines(stage));
      return records_lines(stage) || is_opaque || stage.has("--device-c");
    }
    return stage.tool == Tool::host_compiler &&
           std::ranges::any_of(stage.arguments, [&](const std::string& flag) {
             return host_flag_records_paths(flag) && !(has_root && flag.starts_with("-g"));
           });
  });
}

}  // namespace cubinet
