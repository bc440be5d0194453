#include "audit/prune/exclusions.h"

#include <sys/stat.h>

#include "audit/read/walk.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

std::optional<std::pair<dev_t, ino_t>> identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

class Excluder {
 public:
  explicit Excluder(const PruneRequest& request)
      : request_(request), unused_(request.excluded.begin(), request.excluded.end()) {
    visit(request.input, false);
  }

  bool excludes(const FoundFile& file) {
    bool is_excluded = matches(file.path());
    for (size_t i = 1; i < file.trail.size(); ++i)
      for (fs::path member = file.trail[i]; member.has_relative_path();
           member = member.parent_path())
        is_excluded |= matches(member);
    const auto identity = identity_of(file.trail[0]);
    return is_excluded || (identity && protected_.contains(*identity));
  }

  const std::set<std::string>& unused_globs() const { return unused_; }

 private:
  bool matches(const std::string& path) {
    bool any = false;
    for (const std::string& glob : request_.excluded) {
      if (!matches_any(path, {glob})) continue;
      unused_.erase(glob);
      any = true;
    }
    return any;
  }

  // A link to a folder is followed only if it is excluded, and then only once.
  void visit(const fs::path& path, bool is_excluded) {
    throw_if_interrupted();
    is_excluded |= matches(path);
    is_excluded |= path != request_.input && matches(path.lexically_relative(request_.input));
    const auto identity = identity_of(path);
    const bool is_new = is_excluded && identity && protected_.insert(*identity).second;
    std::error_code unreadable;
    if (is_new || path == request_.input || !fs::is_symlink(path, unreadable))
      for (const fs::path& entry : list_folder(path)) visit(entry, is_excluded);
  }

  const PruneRequest& request_;
  std::set<std::string> unused_;
  std::set<std::pair<dev_t, ino_t>> protected_;
};

}  // namespace

std::set<const FoundFile*> find_excluded(const Inventory& inventory, const PruneRequest& request) {
  if (request.excluded.empty()) return {};
  Excluder excluder(request);
  std::set<const FoundFile*> files;
  for (const FoundFile& file : inventory.files)
    if (excluder.excludes(file)) files.insert(&file);
  for (const std::string& glob : excluder.unused_globs())
    misuse(fmt::format("`--exclude {}` matches nothing in `{}`", glob, request.input),
           "`cubinet inspect` lists the files that have device code");
  return files;
}

}  // namespace cubinet::audit
