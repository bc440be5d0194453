#include "compile/toolset.h"

#include <algorithm>
#include <random>
#include <set>

#include "toolkit/wrapper.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

Digest digest_of_tool(const std::string& file, Store& store) {
  const auto digest = file_digest(file, store);
  if (!digest) throw toolkit::NotUnderstood("an unreadable tool");
  return *digest;
}

// The search may cover 100 MB, so it is cached.
bool is_nvidias_own(const std::string& program, Store& store) {
  const Digest key = Hasher().add("own tool 1").add(digest_of_tool(program, store)).finish();
  if (store.get(key)) return true;
  if (!toolkit::is_nvidias_own(program)) return false;
  store.put(key, "");
  return true;
}

// The files that a stage's program reads or runs without being told to.
std::vector<std::string> companions_of(toolkit::Tool tool, const CompileJob& job,
                                       const toolkit::StagePlan& plan) {
  const auto variable = [&](const char* name) {
    return toolkit::variable_of(name, plan.environment).value_or("");
  };
  // The profile can set any variable for any stage.
  std::vector<std::string> files{variable("_HERE_") + "/nvcc.profile"};
  if (tool == toolkit::Tool::preprocessor) files.push_back(job.nvcc);
  if (tool == toolkit::Tool::cicc)
    files.push_back(variable("NVVMIR_LIBRARY_DIR") + "/libdevice.10.bc");
  if (tool == toolkit::Tool::tileiras)
    for (const char* part : {"/bin/ptxas", "/nvvm/lib64/libnvvm.so", "/lib/libnvvm.so.4",
                             "/nvvm/libdevice/libdevice.10.bc"})
      files.push_back(variable("CUDA_ROOT") + part);
  std::erase_if(files, [](const std::string& file) { return !stamp_of(file.c_str()); });
  return files;
}

}  // namespace

Toolset identify_tools(const CompileJob& job, const toolkit::StagePlan& plan, const Site& site) {
  Toolset toolset{.host = toolkit::probe_host_compiler(job, plan, site.paths)};
  const toolkit::HostProbe& host = toolset.host;
  toolset.host_is_gcc = host.is_gcc && host.unknown_part.empty();

  std::set<std::string> all;
  for (const toolkit::Stage& stage : plan.stages) {
    if (toolset.digests.contains(stage.tool)) continue;
    const std::string& program = stage.arguments[0];
    std::vector<std::string> files = companions_of(stage.tool, job, plan);
    files.push_back(program);
    Hasher hasher;
    if (is_hosts(stage.tool)) {
      append(files, host.files);
      hasher.add(host.answer).add(host.search_path);
      if (!host.unknown_part.empty()) toolset.wrapped[stage.tool] = host.unknown_part;
    } else if (!is_nvidias_own(program, site.store)) {
      toolset.wrapped[stage.tool] = program;
    }
    for (const std::string& file : files) hasher.add(digest_of_tool(file, site.store));
    // No key made from this digest is ever made again.
    if (toolset.wrapped.contains(stage.tool))
      hasher.add(std::random_device()()).add(file_time_now());
    toolset.digests[stage.tool] = hasher.finish();
    all.insert(files.begin(), files.end());
  }
  toolset.files.assign(all.begin(), all.end());
  return toolset;
}

Reads Toolset::reads_of(std::vector<std::string> sources) const {
  return {.sources = std::move(sources),
          .search_path = host.search_path,
          .preamble = directives_in(host.flags)};
}

bool Toolset::changed_since(FileTime time) const {
  return std::ranges::any_of(files, [&](const std::string& file) {
    const auto stamp = stamp_of(file.c_str());
    return !stamp || stamp->changed_since(time) || route_changed_since(file, time);
  });
}

}  // namespace cubinet::compile
