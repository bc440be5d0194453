#include "audit/read/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "audit/codes.h"
#include "audit/read/image_settings.h"
#include "audit/read/linking.h"
#include "audit/read/packages.h"
#include "audit/read/walk.h"
#include "util/interrupt.h"
#include "util/jobs.h"
#include "util/portable_paths.h"

namespace cubinet::audit {
namespace {

struct Job {
  fs::path path;
  uint64_t size = 0;
  bool named = false;  // by the user, rather than found in a folder
  FileContents contents;
};

FileContents unreadable(const fs::path& path, std::string clause) {
  FileContents contents;
  contents.found.files.push_back(
      {.trail = {path.string()}, .flaws = {{code::cannot_read, std::move(clause)}}});
  return contents;
}

// Lists the files of the inputs, each once however many links lead to it.
class Lister {
 public:
  // A file that is named is judged as such, even if it is in a folder that is named before it.
  Lister(const std::vector<std::string>& inputs, const ReadOptions& options) : options_(options) {
    for (const std::string& input : inputs)
      if (struct stat status{}; stat(input.c_str(), &status) == 0 && S_ISREG(status.st_mode))
        named_.emplace(status.st_dev, status.st_ino);
  }

  // Returns false if the input has been listed already.
  bool add_input(const fs::path& input) {
    const bool is_stream = input == standard_input;
    if (is_stream && isatty(STDIN_FILENO) != 0)
      misuse("standard input is a terminal", "pipe an archive or a binary into `-`");
    struct stat status{};
    if ((is_stream ? fstat(STDIN_FILENO, &status) : stat(input.c_str(), &status)) != 0)
      throw_read_error(input, errno);
    if (!is_new(status, input)) return false;
    if (is_stream || !S_ISDIR(status.st_mode)) {
      jobs.push_back({input, static_cast<uint64_t>(status.st_size), true});
      return true;
    }
    const auto first = static_cast<ptrdiff_t>(jobs.size());
    input_ = input;
    root_ = fs::canonical(input);
    add_folder(input);
    // Links come last, so that a file is known by its own name.
    for (; !links_.empty(); links_.pop_front()) add_entry(links_.front());
    std::sort(jobs.begin() + first, jobs.end(),
              [](const Job& a, const Job& b) { return a.path.native() < b.path.native(); });
    return true;
  }

  std::vector<Job> jobs;
  std::set<std::string> folders_with_named_files;

 private:
  bool is_new(const struct stat& status, const fs::path& path) {
    return seen_.try_emplace({status.st_dev, status.st_ino}, path).second;
  }

  void add_setup_file(const fs::path& path, SetupFile::Kind kind, std::string text) {
    jobs.push_back({.path = path});
    jobs.back().contents.found.setup.push_back({{path.string()}, {}, kind, std::move(text)});
  }

  // Package records and search paths may use any of a file's names.
  void add_link(const fs::path& path, const fs::path& target) {
    add_setup_file(path, SetupFile::Kind::link, target);
  }

  void add_other_name(const fs::path& path, const struct stat& status) {
    const fs::path first =
        fs::path(seen_.at({status.st_dev, status.st_ino})).lexically_relative(input_);
    if (!first.empty() && *first.begin() != "..") add_link(path, "/" / first);
  }

  void add_folder(const fs::path& folder) {
    throw_if_interrupted();
    std::error_code error;
    std::map<fs::path, bool> is_link;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error))
      is_link[entry->path()] = entry->is_symlink(error);
    if (error) jobs.push_back({.path = folder, .contents = unreadable(folder, error.message())});
    for (const auto& [path, link] : is_link) {
      if (link)
        links_.push_back(path);
      else
        add_entry(path);
    }
  }

  void add_entry(const fs::path& path) {
    if (is_excluded({path.string()}, options_)) {
      if (fs::is_directory(status_of(path)) || parse_cuda_library(path.filename().native()))
        add_setup_file(path, SetupFile::Kind::excluded, {});
      return;
    }
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      const int cause = errno;
      std::error_code not_a_link;
      // In an unpacked image, it may lead somewhere from that image's root.
      if (const fs::path target = fs::read_symlink(path, not_a_link); !not_a_link)
        add_link(path, target);
      if (cause != ENOENT && cause != ELOOP && cause != ENOTDIR)  // a link to nothing
        jobs.push_back({.path = path, .contents = unreadable(path, std::strerror(cause))});
      else if (is_named_like_library(path.native()))
        jobs.push_back({.path = path,
                        .contents = {{{empty_library({path.string()}, "is a link to nothing")}}}});
    } else if (named_.contains({status.st_dev, status.st_ino})) {
      folders_with_named_files.insert(input_);
    } else if (!is_new(status, path)) {
      add_other_name(path, status);
    } else if (S_ISDIR(status.st_mode)) {
      if (!is_above_root(path)) add_folder(path);
    } else if (S_ISREG(status.st_mode) &&
               (status.st_size != 0 || is_named_like_library(path.native()))) {
      jobs.push_back({path, static_cast<uint64_t>(status.st_size)});
    }
  }

  // A link to `/` in an unpacked image must not lead through the whole machine.
  bool is_above_root(const fs::path& folder) const {
    return is_within(root_, fs::canonical(folder));
  }

  const ReadOptions& options_;
  fs::path input_;
  fs::path root_;
  std::map<std::pair<dev_t, ino_t>, std::string> seen_;  // to the first path
  std::set<std::pair<dev_t, ino_t>> named_;
  std::deque<fs::path> links_;
};

void run(Job& job, const ReadOptions& options, ThrottledProgress& progress) {
  if (!job.contents.found.files.empty() || !job.contents.found.setup.empty()) return;
  try {
    job.contents = walk(job.path, options, progress);
    for (FoundFile& file : job.contents.found.files)
      file.named = job.named && file.trail.size() == 1;
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    if (job.named || cause.code != code::cannot_read) throw;
    job.contents = unreadable(job.path, cause.problem);
  }
}

void run_all(std::vector<Job>& jobs, const ReadOptions& options) {
  ThrottledProgress progress;
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return jobs[i].size; });
  parallel_for(
      jobs.size(), [&](size_t i) { run(jobs[order[i]], options, progress); },
      options.on_file ? 1 : default_job_count());
}

// A misspelt or outdated glob must not shrink a check in silence.
void require_match(const std::string& glob, const Inventory& inventory) {
  if (std::ranges::none_of(inventory.files, [&](const FoundFile& file) {
        return file.may_have_device_code() && matches_any(file.path(), {glob});
      }))
    throw_error(code::no_cuda_code, "`--only " + glob + "` matches no file with CUDA code",
                "`inspect` without it lists the files");
}

// Moves what the jobs of one input have found to `all`.
void gather(const std::string& input, std::span<Job> jobs, const ReadOptions& options, Found& all) {
  const bool is_folder = jobs.empty() || !jobs[0].named;
  const std::string prefix = is_folder ? (fs::path(input) / "").string() : "";
  ContainerImage image(all, {input}, prefix);  // a folder can be an OCI layout
  const auto take = [&](auto& from, auto& to) {
    for (auto& file : from) {
      const std::string& path = file.trail[0];
      const std::string root = is_folder ? prefix : std::string(folder_of(path));
      if (file.trail.size() == 1 && file.location.image.empty())
        file.location = {root, path.substr(root.size())};
      to.push_back(std::move(file));
    }
  };
  for (Job& job : jobs) {
    if (is_folder && job.path.native().starts_with(prefix))
      image.add(job.path.native().substr(prefix.size()), std::move(job.contents.summary));
    take(job.contents.found.files, all.files);
    take(job.contents.found.setup, all.setup);
  }
  if (is_folder) image.apply_layers(all, options.detail == Detail::verdicts);
}

}  // namespace

Inventory read_inventory(const std::vector<std::string>& inputs, const ReadOptions& options) {
  Lister lister(inputs, options);
  std::vector<std::pair<std::string, size_t>> ends;
  for (const std::string& input : inputs)
    if (lister.add_input(input)) ends.emplace_back(input, lister.jobs.size());
  run_all(lister.jobs, options);

  Inventory inventory;
  std::vector<SetupFile> setup;
  size_t first = 0;
  for (const auto& [input, end] : ends) {
    Found found;
    gather(input, std::span(lister.jobs).subspan(first, end - first), options, found);
    first = end;
    assign_packages(name_of_input(input), found.files, found.setup, Links(found.setup));
    bool has_code = false;
    for (FoundFile& file : found.files) {
      has_code |= !is_empty_library(file);
      (is_empty_library(file) ? inventory.empty_libraries : inventory.files)
          .push_back(std::move(file));
    }
    if (has_code)
      std::ranges::move(found.setup, std::back_inserter(setup));
    else if (!lister.folders_with_named_files.contains(input))
      inventory.inputs_without_code.push_back(name_of_input(input));
  }
  if (!inventory.has_fatal_flaw())
    for (const std::string& glob : options.only) require_match(glob, inventory);
  if (options.detail == Detail::verdicts) {
    const Links links(setup);
    add_image_settings(inventory, setup, links);
    resolve_libraries(inventory, setup, links, !options.only.empty());
  }
  return inventory;
}

}  // namespace cubinet::audit
