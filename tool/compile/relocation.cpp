#include "compile/relocation.h"

#include <algorithm>

#include "util/append.h"
#include "util/line_marker.h"
#include "util/portable_paths.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr std::string_view file_directive = "\n\t.file\t";

// The root as arguments may spell it: absolute, through its links, or from the job's folder.
std::vector<std::string> spellings_of_root(const CompileJob& job) {
  std::error_code ignored;
  std::vector<std::string> spellings;
  for (const fs::path& path : {job.root.lexically_relative(job.directory),
                               fs::weakly_canonical(job.root, ignored), job.root}) {
    std::string text = path;
    if (text.ends_with('/')) text.pop_back();
    if (!text.empty() && std::ranges::count(spellings, text) == 0) spellings.push_back(text);
  }
  return spellings;
}

std::string from_root(const std::string& path, const CompileJob& job) {
  std::error_code ignored;
  return fs::proximate(job.directory / path, job.root, ignored);
}

Arguments maps_of_root(const CompileJob& job) {
  if (job.root.empty()) return {};
  Arguments maps{"-fdebug-prefix-map=" + job.root.string() + "=."};
  for (const std::string& root : spellings_of_root(job))
    maps.push_back("-fmacro-prefix-map=" + root + "/=");
  return maps;
}

void relocate_stage(toolkit::Stage& stage, const CompileJob& job) {
  Arguments& arguments = stage.arguments;
  if (is_hosts(stage.tool)) {
    // The last map that matches wins, so the user's own come after these.
    Arguments maps = maps_of_root(job);
    append(maps, maps_of_temporary_folders(job));
    arguments.insert(arguments.begin() + 1, maps.begin(), maps.end());
    return;
  }
  if (job.root.empty()) return;
  using enum toolkit::StageOption;
  for (const auto option : {source_name, source_path, identity})
    if (stage.has(option)) stage.set_value(option, from_root(stage.value_of(option), job));
}

// The next `.file` line from its name's opening quote on, or empty; `at` goes to that quote.
// Inline assembly can write such a line too, in any shape.
std::string_view next_file_line(std::string_view ptx, size_t& at) {
  while ((at = ptx.find(file_directive, at)) != std::string_view::npos) {
    const std::string_view line = ptx.substr(at + 1, ptx.find('\n', at + 1) - at - 1);
    ++at;
    if (std::ranges::count(line, '"') < 2) continue;
    at += line.find('"');
    return line.substr(line.find('"'));
  }
  return {};
}

}  // namespace

void relocate_if_isolated(CompileJob& job, const toolkit::NvccCommand& command) {
  job.temporary_folders = toolkit::isolated_build_folders(job, command);
  const fs::path source = (job.directory / command.source).lexically_normal();
  for (const toolkit::TemporaryFolder& folder : job.temporary_folders)
    if (is_within(source, folder.path)) job.root = folder.path;
}

std::vector<toolkit::TemporaryFolder> renamed_folders(const CompileJob& job) {
  std::vector<toolkit::TemporaryFolder> folders = job.temporary_folders;
  std::erase_if(folders, [&](const auto& folder) { return is_within(job.root, folder.path); });
  return folders;
}

Arguments maps_of_temporary_folders(const CompileJob& job) {
  Arguments maps;
  for (const auto& [path, fixed_name] : renamed_folders(job))
    for (const char* kind : {"debug", "macro"})
      maps.push_back(fmt::format("-f{}-prefix-map={}={}", kind, path, fixed_name));
  return maps;
}

void take_module_id_as_input(toolkit::Stage& stage) {
  if (!stage.remove(toolkit::StageOption::makes_module_id)) return;
  const std::string file = stage.file_of(toolkit::StageOption::module_id_file);
  if (std::erase(stage.outputs, file) > 0) stage.inputs.push_back(file);
}

void relocate_plan(toolkit::StagePlan& plan, const CompileJob& job) {
  for (toolkit::Stage& stage : plan.stages) {
    relocate_stage(stage, job);
    if (!job.module_id.empty()) take_module_id_as_input(stage);
  }
}

std::string relocate_path(const std::string& path, const CompileJob& job) {
  const std::string root = job.root.string() + '/';
  const std::string normal = fs::path(path).lexically_normal();
  for (const auto& [folder, fixed_name] : renamed_folders(job))
    if (is_within(normal, folder)) return fixed_name + normal.substr(folder.size());
  return !job.root.empty() && normal.starts_with(root) ? normal.substr(root.size()) : path;
}

std::string relocate_ptx(std::string ptx, const CompileJob& job) {
  if (job.root.empty() && job.temporary_folders.empty()) return ptx;
  for (size_t at = 0; !next_file_line(ptx, at).empty();) {
    const size_t open = at + 1;
    const size_t close = ptx.find('"', open);
    const std::string path = ptx.substr(open, close - open);
    const std::string relocated = relocate_path(path, job);
    if (job.root.empty() && relocated == path) continue;
    // ptxas looks up a file's time and size unless they are given, and not zero.
    ptx.replace(close + 1, ptx.find('\n', close) - close - 1, ", 1, 1");
    ptx.replace(open, close - open, relocated);
  }
  return ptx;
}

std::vector<std::string> files_dated_by_ptxas(std::string_view ptx) {
  std::vector<std::string> files;
  size_t at = 0;
  for (std::string_view quoted; !(quoted = next_file_line(ptx, at)).empty();)
    if (quoted.ends_with('"')) files.push_back(LineMarker{.quoted_file = quoted}.file());
  return files;
}

}  // namespace cubinet::compile
