#include "audit/read/inputs.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <map>
#include <numeric>
#include <set>

#include "audit/codes.h"
#include "audit/read/walk.h"
#include "util/interrupt.h"
#include "util/jobs.h"

namespace cubinet::audit {
namespace {

struct Job {
  fs::path path;
  uint64_t size = 0;
  bool named = false;  // by the user, rather than found in a folder
  FileContents found;
};

FileContents unreadable(const fs::path& path, std::string clause) {
  return {.files = {{.trail = {path.string()}, .flaws = {{code::cannot_read, std::move(clause)}}}}};
}

// Lists the files of the inputs, each once however many links lead to it.
class Lister {
 public:
  explicit Lister(const ReadOptions& options) : options_(options) {}

  // Returns false if the input has been listed already.
  bool add_input(const fs::path& input) {
    struct stat status{};
    if (stat(input.c_str(), &status) != 0) throw_read_error(input, errno);
    if (!is_new(status)) return false;
    if (!S_ISDIR(status.st_mode)) {
      jobs.push_back({input, static_cast<uint64_t>(status.st_size), true});
      return true;
    }
    const auto first = static_cast<ptrdiff_t>(jobs.size());
    root_ = fs::canonical(input);
    add_folder(input);
    // Links come last, so that a file is known by its own name.
    for (; !links_.empty(); links_.pop_front()) add_entry(links_.front());
    std::sort(jobs.begin() + first, jobs.end(),
              [](const Job& a, const Job& b) { return a.path.native() < b.path.native(); });
    return true;
  }

  std::vector<Job> jobs;

 private:
  bool is_new(const struct stat& status) {
    return seen_.emplace(status.st_dev, status.st_ino).second;
  }

  void add_folder(const fs::path& folder) {
    throw_if_interrupted();
    std::error_code error;
    std::map<fs::path, bool> is_link;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error))
      is_link[entry->path()] = entry->is_symlink(error);
    if (error) jobs.push_back({.path = folder, .found = unreadable(folder, error.message())});
    for (const auto& [path, link] : is_link) {
      if (link)
        links_.push_back(path);
      else
        add_entry(path);
    }
  }

  void add_entry(const fs::path& path) {
    if (matches_any(path.string(), options_.excluded)) return;
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      if (errno != ENOENT && errno != ELOOP && errno != ENOTDIR)  // a link to nothing
        jobs.push_back({.path = path, .found = unreadable(path, std::strerror(errno))});
      else if (is_named_like_library(path.native()))
        jobs.push_back(
            {.path = path, .found = {{empty_library({path.string()}, "is a link to nothing")}}});
    } else if (S_ISDIR(status.st_mode)) {
      if (is_new(status) && !is_above_root(path)) add_folder(path);
    } else if (S_ISREG(status.st_mode) &&
               (status.st_size != 0 || is_named_like_library(path.native())) && is_new(status)) {
      jobs.push_back({path, static_cast<uint64_t>(status.st_size)});
    }
  }

  // A link to `/` in an unpacked image must not lead through the whole machine.
  bool is_above_root(const fs::path& folder) const {
    const fs::path real = fs::canonical(folder);
    return std::ranges::mismatch(real, root_).in1 == real.end();
  }

  const ReadOptions& options_;
  fs::path root_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  std::deque<fs::path> links_;
};

void run(Job& job, const ReadOptions& options, ThrottledProgress& progress) {
  if (!job.found.files.empty()) return;
  try {
    job.found = walk(job.path, options, progress);
    for (FoundFile& file : job.found.files) file.named = job.named && file.trail.size() == 1;
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    if (job.named || cause.code != code::cannot_read) throw;
    job.found = unreadable(job.path, cause.problem);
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
  if (std::ranges::none_of(inventory.files,
                           [&](const FoundFile& file) { return matches_any(file.path(), {glob}); }))
    throw_error(code::no_cuda_code, "`--only " + glob + "` matches no file with CUDA code",
                "`inspect` without it lists the files");
}

}  // namespace

Inventory read_inventory(const std::vector<std::string>& inputs, const ReadOptions& options) {
  Lister lister(options);
  std::vector<std::pair<std::string, size_t>> ends;
  for (const std::string& input : inputs)
    if (lister.add_input(input)) ends.emplace_back(input, lister.jobs.size());
  run_all(lister.jobs, options);

  Inventory inventory;
  size_t next = 0;
  for (const auto& [input, end] : ends) {
    const size_t first = inventory.files.size();
    const std::string prefix = (fs::path(input) / "").string();
    ContainerImage image;  // a folder can be an OCI layout
    for (; next < end; ++next) {
      Job& job = lister.jobs[next];
      if (job.path.native().starts_with(prefix))
        image.add(job.path.native().substr(prefix.size()), std::move(job.found.summary));
      std::ranges::move(job.found.files, std::back_inserter(inventory.files));
    }
    apply_layers(image, inventory.files, first, 0, prefix);
    const auto empty =
        std::ranges::stable_partition(inventory.files.begin() + static_cast<ptrdiff_t>(first),
                                      inventory.files.end(), std::not_fn(is_empty_library));
    std::ranges::move(empty, std::back_inserter(inventory.empty_libraries));
    inventory.files.erase(empty.begin(), empty.end());
    if (inventory.files.size() == first) inventory.inputs_without_code.push_back(input);
  }
  if (!inventory.has_fatal_flaw())
    for (const std::string& glob : options.only) require_match(glob, inventory);
  return inventory;
}

}  // namespace cubinet::audit
