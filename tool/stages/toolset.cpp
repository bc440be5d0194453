#include "stages/toolset.h"

#include <algorithm>
#include <set>

#include "support/text.h"

namespace cubinet {
namespace {

struct HostCompiler {
  std::vector<std::string> programs;
  std::vector<std::string> search_path;
};

// The same preprocessor run, verbose and on nothing.
Invocation probe_for(const Stage& preprocessor, const CompileJob& job, const StagePlan& plan) {
  Invocation probe{{}, plan.environment, job.directory};
  probe.environment["LC_ALL"] = "C";
  const Arguments& arguments = preprocessor.arguments;
  const auto source = std::ranges::find(arguments, "-o") - 1;
  for (auto at = arguments.begin(); at < source; ++at) {
    if (*at == "-include" || *at == "-imacros")
      ++at;
    else
      probe.arguments.push_back(*at);
  }
  probe.arguments.insert(probe.arguments.end(), {"-v", "/dev/null"});
  return probe;
}

HostCompiler ask_host_compiler(const Invocation& probe) {
  const Outcome outcome = run(probe);
  if (!outcome.ok() || !contains(outcome.err, "\nEnd of search list."))
    throw NotUnderstood("an unknown host compiler");

  HostCompiler compiler;
  bool in_search_list = false;
  for (const std::string_view line : lines(outcome.err)) {
    if (line == "End of search list.") break;
    if (line.ends_with("search starts here:"))
      in_search_list = true;
    else if (line.starts_with("ignoring ") && line.ends_with('"'))  // missing, or a duplicate
      compiler.search_path.emplace_back(line.substr(0, line.size() - 1).substr(line.find('"') + 1));
    else if (in_search_list)
      compiler.search_path.emplace_back(line.substr(1));
    else if (line.starts_with(" \"/"))
      compiler.programs.emplace_back(line.substr(2, line.find('"', 2) - 2));
    else if (line.starts_with(" /"))
      compiler.programs.emplace_back(line.substr(1, line.find(" -", 1) - 1));
  }
  return compiler;
}

// A compiler with its own binutils does not take the one on PATH.
std::optional<fs::path> find_assembler(Invocation probe) {
  probe.arguments = {probe.arguments[0], "-print-prog-name=as"};
  return find_program(std::string(trim(run(probe).out)), probe.environment["PATH"]);
}

}  // namespace

Toolset identify_tools(const CompileJob& job, const StagePlan& plan, Store& store) {
  const auto variable = [&](const std::string& name) {
    const auto found = plan.environment.find(name);
    return found == plan.environment.end() ? "" : found->second;
  };
  const Invocation probe = probe_for(plan.stages.front(), job, plan);
  HostCompiler host = ask_host_compiler(probe);

  std::map<Tool, std::set<std::string>> files;
  for (const Stage& stage : plan.stages) files[stage.tool].insert(stage.arguments[0]);
  files[Tool::preprocessor].insert(host.programs.begin(), host.programs.end());
  if (files.contains(Tool::host_compiler)) {
    files[Tool::host_compiler].insert(host.programs.begin(), host.programs.end());
    if (const auto assembler = find_assembler(probe)) files[Tool::host_compiler].insert(*assembler);
  }
  const auto add_if_present = [&](Tool tool, const std::string& path) {
    if (stamp_of(path.c_str())) files[tool].insert(path);
  };
  add_if_present(Tool::cicc, variable("NVVMIR_LIBRARY_DIR") + "/libdevice.10.bc");
  // tileiras runs the toolkit's ptxas, and loads its libnvvm.
  if (files.contains(Tool::tileiras))
    for (const char* part : {"/bin/ptxas", "/nvvm/lib64/libnvvm.so", "/lib/libnvvm.so.4",
                             "/nvvm/libdevice/libdevice.10.bc"})
      add_if_present(Tool::tileiras, variable("CUDA_ROOT") + part);
  // nvcc is no stage, but its files must be watched too.
  for (const std::string& path :
       {job.nvcc.string(), variable("_HERE_") + "/nvcc", variable("_HERE_") + "/nvcc.profile"})
    add_if_present(Tool::preprocessor, path);

  Toolset toolset{.search_path = std::move(host.search_path)};
  toolset.host_is_gcc = std::ranges::any_of(
      host.programs, [](const std::string& program) { return program.ends_with("/cc1plus"); });
  std::set<std::string> all;
  for (const auto& [tool, paths] : files) {
    Hasher hasher;
    for (const std::string& path : paths) {
      const auto digest = file_digest(path, store);
      if (!digest) throw NotUnderstood("an unreadable tool");
      hasher.add(*digest);
    }
    toolset.digests[tool] = hasher.finish();
    all.insert(paths.begin(), paths.end());
  }
  toolset.files.assign(all.begin(), all.end());
  return toolset;
}

bool Toolset::changed_since(FileTime time) const {
  return std::ranges::any_of(files, [&](const std::string& file) {
    const auto stamp = stamp_of(file.c_str());
    return !stamp || stamp->changed_since(time) || route_changed_since(file, time);
  });
}

}  // namespace cubinet
