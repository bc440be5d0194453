#include "loader/search_path.h"

#include <dirent.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <span>
#include <system_error>
#include <utility>

#include "core/alternatives.h"
#include "core/verdict.h"
#include "loader/diagnosis.h"
#include "loader/log.h"

namespace cubinet::loader {
namespace {

// In byte order, whatever the locale.
class Listing {
 public:
  explicit Listing(const char* folder)
      : count_(scandir(folder, &entries_, nullptr, [](const dirent** a, const dirent** b) {
          return std::strcmp((*a)->d_name, (*b)->d_name);
        })) {}
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;
  ~Listing() {
    for (dirent* entry : entries()) std::free(entry);
    std::free(static_cast<void*>(entries_));
  }

  bool failed() const { return count_ < 0; }
  std::span<dirent*> entries() const {
    return {entries_, failed() ? 0 : static_cast<size_t>(count_)};
  }

 private:
  dirent** entries_ = nullptr;
  int count_;
};

class PathSearch {
 public:
  PathSearch(std::string_view name, int device) : name_(name) {
    const Machine machine;
    const std::vector<LocalGpu>& gpus = machine.gpus();
    check_device_ordinal(device, gpus.size());
    for (int i = 0; i < std::ssize(gpus); ++i)
      if (device == CUBINET_ANY_DEVICE || device == i) devices_.push_back(gpus[i].device);
    subject_ = join({devices_.size() == 1 ? gpus[std::max(device, 0)].label : "the visible GPUs",
                     " with ", describe(devices_[0].driver)});
  }

  void look_in(const std::string& folder) {
    const Listing listing(folder.c_str());
    if (listing.failed()) {
      note(folder, {std::generic_category().message(errno)});
      return;
    }
    bool has_file = false;
    for (const dirent* entry : listing.entries()) {
      if (!is_file_name_of(entry->d_name, name_)) continue;
      has_file = true;
      consider((folder + '/').append(entry->d_name));
    }
    if (!has_file) note(folder, {"it has no `", name_, ".cubinet` or `", name_, ".*.cubinet`"});
  }

  std::unique_ptr<Storage> finish() {
    if (!best_) {
      std::string message = join({"no file of bundle `", name_, "` serves ", subject_}) + notes_;
      add_line(message, "help", {cause_.help});
      throw Failure{cause_.status, std::move(message)};
    }
    write_log(is_doubtful_ || best_has_gap_ ? CUBINET_LOG_WARNING : CUBINET_LOG_INFO,
              join({"bundle `", name_, "` uses `", best_->path(), "` on ", subject_}) + notes_);
    return std::move(best_);
  }

 private:
  void note(std::string_view path, Words words) {
    add_line(notes_, "note", {"`", path, "`: ", join(words)});
  }

  void consider(const std::string& path) try {
    auto file = std::make_unique<Storage>(path.c_str());
    if (file->manifest().name != name_) {
      note(path, {"it is another bundle"});
      return;
    }
    bool serves = false;
    bool has_gap = false;
    for (const Device& device : devices_) {
      bool is_explained = false;
      for (const Module& module : file->manifest().modules) {
        const std::optional<Verdict> verdict = verdict_of(module, device);
        serves |= may_run(verdict);
        if (verdict == Verdict::fails && !std::exchange(is_explained, true))
          explain_gap(path, module, device);
      }
      has_gap |= is_explained;
    }
    if (!serves && !has_gap) {
      note(path, {"it leaves the GPU out on purpose"});
      if (cause_.status == CUBINET_ERROR_NOT_FOUND)
        cause_ = {CUBINET_ERROR_DECLARED_GAP, "take another path on this GPU"};
    }
    if (!serves || (best_ && !serves_better(file->manifest(), best_->manifest(), devices_))) return;
    best_ = std::move(file);
    best_has_gap_ = has_gap;
  } catch (const Failure& failure) {
    // It may be the very file that was meant for this GPU, so it outranks other causes.
    add_line(notes_, "note", {failure.message.substr(0, failure.message.find('\n'))});
    cause_ = {failure.status, "replace the file that cannot be used"};
    is_doubtful_ = true;
  }

  void explain_gap(std::string_view path, const Module& module, const Device& device) {
    const std::vector<Candidate> ranked = rank_images(module, device);
    const Candidate* nearest = ranked.data();
    Cause cause{CUBINET_ERROR_NO_IMAGE, build_for(device)};
    for (const Candidate& candidate : ranked) {
      Cause drivers = cause_of(candidate, device);
      if (drivers.help.empty()) continue;
      cause = std::move(drivers);
      nearest = &candidate;
      break;
    }
    note(path, {"module `", module.name, "`: ", explain(*nearest, device)});
    if (cause_.status == CUBINET_ERROR_NOT_FOUND || cause_.status == CUBINET_ERROR_NO_IMAGE ||
        cause_.status == CUBINET_ERROR_DECLARED_GAP)
      cause_ = std::move(cause);
  }

  std::string_view name_;
  std::vector<Device> devices_;
  std::string subject_;
  std::string notes_;
  Cause cause_{CUBINET_ERROR_NOT_FOUND, "add the bundle's folder to the search path"};
  std::unique_ptr<Storage> best_;
  bool best_has_gap_ = false;
  bool is_doubtful_ = false;
};

}  // namespace

std::unique_ptr<Storage> search_bundle(const char* name, const char* search_path, int device) {
  // The caller of a set-user-ID program must not choose its code.
  if (!search_path) search_path = secure_getenv("CUBINET_PATH");
  std::string_view rest = search_path ? search_path : "";
  if (rest.find_first_not_of(':') == std::string_view::npos)
    fail(CUBINET_ERROR_NOT_FOUND, {"there is no folder to search for bundle `", name, "`"},
         {"give a search path, or set CUBINET_PATH (which a privileged program ignores)"});

  PathSearch search(name, device);
  while (!rest.empty()) {
    // An empty entry is usually an unset variable, and does not mean the current folder.
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (!folder.empty()) search.look_in(std::string(folder));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  return search.finish();
}

}  // namespace cubinet::loader
