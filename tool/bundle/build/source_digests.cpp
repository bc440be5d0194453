#include "bundle/build/source_digests.h"

#include <deque>
#include <set>

#include "toolkit/command.h"
#include "util/append.h"

namespace cubinet::bundle {
namespace {

// Also from the variables and response files that nvcc reads.
Arguments values_of(toolkit::OptionKind kind, const compile::CompileJob& job) {
  std::vector<toolkit::NvccArgument> arguments;
  try {
    arguments = toolkit::expand_nvcc_command(job.arguments, job.directory).arguments;
  } catch (const toolkit::NotUnderstood&) {
    arguments = toolkit::parse_nvcc_arguments(job.arguments);
  }
  Arguments values;
  for (const toolkit::NvccArgument& argument : arguments)
    if (argument.kind == kind)
      for (const std::string_view value : argument.values()) values.emplace_back(value);
  return values;
}

bool belongs_to_a_toolkit(const fs::path& folder) {
  return path_exists(folder / "cuda_runtime.h") || path_exists(folder / "../cuda_runtime.h");
}

}  // namespace

const SourceDigests::File* SourceDigests::read(const fs::path& path) {
  const auto [spelling, is_new] = spellings_.try_emplace(path);
  if (!is_new || !is_file(path)) return spelling->second;
  const std::string canonical = real_path(path);
  if (!files_.contains(canonical)) {
    const std::optional<std::string> text = try_read_file(path);
    if (!text) return nullptr;
    File& file = files_[canonical];
    file.digest = digest_of(*text);
    compile::add_header_names(*text, file.headers);
  }
  return spelling->second = &files_.at(canonical);
}

std::string SourceDigests::of(const compile::CompileJob& job, const std::string& source) {
  std::vector<fs::path> folders;
  for (const std::string& folder : values_of(toolkit::OptionKind::include_folder, job))
    if (!belongs_to_a_toolkit(job.directory / folder)) folders.push_back(job.directory / folder);

  Hasher hasher;
  std::set<const File*> seen;
  std::deque<std::pair<fs::path, const File*>> pending;
  const auto visit = [&](const fs::path& path) {
    const File* file = read(path);
    if (!file || !seen.insert(file).second) return;
    hasher.add(file->digest);
    pending.emplace_back(path.parent_path(), file);
  };
  // Every match counts, since `#include_next` reaches the later ones.
  const auto visit_matches = [&](const fs::path& beside, const std::string& name) {
    visit(beside / name);
    for (const fs::path& folder : folders) visit(folder / name);
  };

  visit(job.directory / source);
  for (const std::string& name : values_of(toolkit::OptionKind::forced_include, job))
    visit_matches(job.directory, name);
  for (; !pending.empty(); pending.pop_front())
    for (const std::string& name : pending.front().second->headers)
      visit_matches(pending.front().first, name);
  return hasher.finish().hex();
}

std::vector<std::string> SourceDigests::files() const {
  return transformed(files_, [](const auto& entry) { return entry.first; });
}

}  // namespace cubinet::bundle
