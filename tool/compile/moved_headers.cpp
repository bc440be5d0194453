#include "compile/moved_headers.h"

#include <algorithm>

#include "compile/portability.h"
#include "compile/relocation.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// `#include "inc/a.h"` beside the source would go on reading `inc`, whatever `-I` said. So would
// a compiler that searches the folder unasked.
bool is_reached_otherwise(const std::string& folder, const Reads& reads,
                          const toolkit::NvccCommand& command) {
  const auto is_inside = [&](const fs::path& path) { return is_within(path, folder); };
  const auto is_above = [&](const fs::path& path) {
    return path.is_absolute() && is_within(folder, path) && !is_inside(path);
  };
  return std::ranges::any_of(reads.search_path, is_above) ||
         std::ranges::any_of(reads.sources,
                             [&](const fs::path& file) { return is_above(file.parent_path()); }) ||
         std::ranges::count_if(reads.search_path, is_inside) !=
             std::ranges::count_if(command.include_folders, is_inside);
}

bool belongs_to_the_machine(const fs::path& path, const CompileJob& job) {
  return is_within(path, "/usr") || is_within(path, job.nvcc.parent_path().parent_path());
}

// `#include NAME` may spell the old folder's path in a way that no search finds.
bool has_computed_include(const std::string& file, const CompileJob& job) {
  return !belongs_to_the_machine(file, job) &&
         std::ranges::any_of(read_directives(try_read_file(job.directory / file).value_or("")),
                             [](const Directive& directive) {
                               return directive.name.starts_with("include") &&
                                      !directive.tokens.empty() &&
                                      is_word_character(directive.tokens[0][0]);
                             });
}

}  // namespace

std::vector<std::string> movable_folders(const CompileJob& job,
                                         const toolkit::NvccCommand& command) {
  // There the headers have a fixed name already.
  if (!job.temporary_folders.empty()) return {};
  const fs::path source = (job.directory / command.source).lexically_normal();
  std::vector<std::string> folders;
  for (const std::string& folder : command.include_folders) {
    const auto holds_it = [&](const std::string& other) {
      return other != folder && is_within(folder, other);
    };
    if (PortablePaths(folder).base() == folder && folder.starts_with('/') &&
        !belongs_to_the_machine(folder, job) && !is_within(source, folder) &&
        !is_within(job.directory, folder) && !is_within(job.root, folder) &&
        std::ranges::none_of(command.include_folders, holds_it) &&
        std::ranges::count(folders, folder) == 0)
      folders.push_back(folder);
  }
  return folders;
}

bool holds_if_headers_move(const CompileResult& result, const Reads& reads,
                           const Compilation& compilation,
                           const std::vector<toolkit::PreprocessedFacts>& facts) {
  const std::vector<std::string> folders = movable_folders(compilation.job, compilation.command);
  const auto maps_paths = [](const Arguments& flag) { return contains(flag.back(), "prefix-map"); };
  if (folders.empty() || compilation.tools.host.must_be_asked_again ||
      toolkit::records_paths(compilation.plan, {}) ||
      std::ranges::any_of(compilation.command.flags, maps_paths) ||
      std::ranges::any_of(facts, &toolkit::PreprocessedFacts::takes_file_names))
    return false;
  const auto cannot_move = [&](const std::string& folder) {
    return is_reached_otherwise(folder, reads, compilation.command) ||
           search(result.product, folder) || has_in_strings(facts, folder) ||
           has_in_strings(facts, relocate_path(folder, compilation.job) + '/');
  };
  return std::ranges::none_of(folders, cannot_move) &&
         std::ranges::none_of(reads.sources, [&](const std::string& file) {
           return has_computed_include(file, compilation.job);
         });
}

}  // namespace cubinet::compile
