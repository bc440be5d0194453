#include "bundle/build/source_digests.h"

#include <deque>
#include <set>

#include "toolkit/shell_words.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// With the variables and response files that nvcc reads, and lists split at commas.
Arguments words_of(const compile::CompileJob& job) {
  Arguments texts = job.arguments;
  for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    const std::string flags = environment_variable(variable).value_or("");
    for (const std::string_view flag : split(flags, " \t\n")) texts.emplace_back(flag);
  }
  try {
    for (const std::string& file :
         toolkit::read_nvcc_command(job.arguments, job.directory).response_files) {
      const std::string flags = replace_all(read_file(job.directory / file), "\n", " ");
      for (std::string& flag : toolkit::split_shell_words(flags, true))
        texts.push_back(std::move(flag));
    }
  } catch (
      const toolkit::NotUnderstood&) {  // NOLINT(bugprone-empty-catch): the plain flags still count
  }
  return texts;
}

// From `-name a,b`, `-name=a,b` and `-Ia,b`.
Arguments values_of(const Arguments& words, std::initializer_list<std::string_view> names) {
  Arguments values;
  for (size_t i = 0; i < words.size(); ++i) {
    for (const std::string_view name : names) {
      if (!words[i].starts_with(name)) continue;
      std::string_view list = std::string_view(words[i]).substr(name.size());
      if (list.empty() && i + 1 < words.size())
        list = words[i + 1];
      else if (list.starts_with('='))
        list.remove_prefix(1);
      else if (name != "-I")
        continue;
      for (const std::string_view value : split(list, ",")) values.emplace_back(value);
    }
  }
  return values;
}

bool belongs_to_a_toolkit(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "cuda_runtime.h", ignored) ||
         fs::exists(folder / "../cuda_runtime.h", ignored);
}

}  // namespace

const SourceDigests::File* SourceDigests::read(const fs::path& path) {
  const auto [spelling, is_new] = spellings_.try_emplace(path);
  std::error_code error;
  if (!is_new || !fs::is_regular_file(path, error)) return spelling->second;
  const std::string canonical = fs::canonical(path, error);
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
  const Arguments words = words_of(job);
  std::vector<fs::path> folders;
  for (const std::string& folder :
       values_of(words, {"-I", "--include-path", "-isystem", "--system-include"}))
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
  for (const std::string& name : values_of(words, {"-include", "--pre-include"}))
    visit_matches(job.directory, name);
  for (; !pending.empty(); pending.pop_front())
    for (const std::string& name : pending.front().second->headers)
      visit_matches(pending.front().first, name);
  return hasher.finish().hex();
}

std::vector<std::string> SourceDigests::files() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const auto& [path, file] : files_) paths.push_back(path);
  return paths;
}

}  // namespace cubinet::bundle
