#include "compile/portability.h"

#include <algorithm>

#include "compile/relocation.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// Line information names such a file by its absolute path.
bool reaches_out_of_root(const Compilation& compilation,
                         const std::vector<toolkit::PreprocessedFacts>& facts) {
  const CompileJob& job = compilation.job;
  const auto is_outside = [&](const std::string& path) {
    const std::string absolute = (job.directory / path).lexically_normal();
    return !path.starts_with('/') && !is_within(absolute, job.root);
  };
  return is_outside(compilation.command.source) ||
         std::ranges::any_of(
             facts, [&](const auto& each) { return std::ranges::any_of(each.opened, is_outside); });
}

// They hold the module id, which starts with a hash of the source's path.
bool has_internal_names(std::string_view code, const File& module_id) {
  if (module_id && !module_id->bytes.empty()) return search(code, module_id->bytes.substr(0, 9));
  // For `-ptx`, cicc does not tell the id.
  return search(code, "_INTERNAL_") || search(code, "_GLOBAL__N_") || search(code, "__nv_static_");
}

}  // namespace

PortablePaths portable_paths_for(const CompileJob& job, const toolkit::NvccCommand& command) {
  const fs::path source = (job.directory / command.source).lexically_normal();
  PortablePaths paths(job.root.empty() ? common_folder(job.directory, source.parent_path())
                                       : job.root);
  for (const auto& [folder, fixed_name] : renamed_folders(job)) paths.add(folder, fixed_name);
  return paths;
}

bool is_portable(const Compilation& compilation, const Graph& graph,
                 const std::vector<toolkit::PreprocessedFacts>& facts, const std::string& base) {
  const toolkit::StagePlan& plan = compilation.plan;
  const fs::path& root = compilation.job.root;
  const std::string_view product = graph.get(plan.product)->bytes;
  Arguments flags = compilation.tools.host.flags;
  for (const std::string& map : maps_of_temporary_folders(compilation.job)) std::erase(flags, map);
  if (base.empty() || toolkit::records_paths(plan, root) || search(product, base) ||
      toolkit::disguises_base(flags, base) ||
      std::ranges::any_of(facts, &toolkit::PreprocessedFacts::mentions_base))
    return false;
  if (!root.empty())
    return !toolkit::records_lines(plan) || !reaches_out_of_root(compilation, facts);

  const File module_id = graph.get(plan.module_id_file());
  return !has_internal_names(product, module_id) &&
         std::ranges::none_of(plan.stages, [&](const toolkit::Stage& stage) {
           if (stage.tool != toolkit::Tool::cicc) return false;
           const File code = graph.get(stage.file_of(toolkit::StageOption::output));
           return !code || has_internal_names(code->bytes, module_id);
         });
}

bool has_in_strings(const std::vector<toolkit::PreprocessedFacts>& facts, std::string_view text) {
  return std::ranges::any_of(facts, [&](const auto& each) { return search(each.strings, text); });
}

bool reads_beside_base(const Reads& reads, const std::string& base) {
  return std::ranges::any_of(reads.sources, [&](const std::string& file) {
    return file.starts_with(base) && !file.starts_with(base + '/');
  });
}

}  // namespace cubinet::compile
