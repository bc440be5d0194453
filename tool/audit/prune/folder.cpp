#include "audit/prune/folder.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <ranges>

#include "util/append.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

void must_write(const fs::path& path, const std::function<void(std::error_code&)>& operation) {
  std::error_code error;
  operation(error);
  if (error) throw_write_error(path, error.value());
}

void copy_entry(const fs::path& from, const struct stat& status, const fs::path& to) {
  must_write(to, [&](std::error_code& error) {
    if (S_ISDIR(status.st_mode))
      fs::create_directory(to, error);
    else if (S_ISLNK(status.st_mode))
      fs::copy_symlink(from, to, error);
    else if (S_ISREG(status.st_mode))
      fs::copy_file(InputFile(from).path(), to, error);
    else if (mknod(to.c_str(), status.st_mode, status.st_rdev) != 0)
      error.assign(errno, std::generic_category());
  });
}

// As `cp -a` does, it passes over those that the file system or our rights do not allow.
void copy_extended_attributes(const fs::path& from, const fs::path& to) {
  const auto ask = [](const auto& query) {
    std::string bytes(std::max<ssize_t>(query(nullptr, 0), 0), '\0');
    if (!bytes.empty()) bytes.resize(std::max<ssize_t>(query(bytes.data(), bytes.size()), 0));
    return bytes;
  };
  const std::string names = ask(std::bind_front(llistxattr, from.c_str()));
  for (const std::string_view each : split(names, {"\0", 1})) {
    const std::string name(each);
    const std::string value = ask(std::bind_front(lgetxattr, from.c_str(), name.c_str()));
    lsetxattr(to.c_str(), name.c_str(), value.data(), value.size(), 0);
  }
}

}  // namespace

void copy_attributes(const fs::path& old_path, const struct stat& old, const fs::path& path) {
  // Only root may give a file away, and nobody else's program should come to run as us.
  const bool has_old_owner = lchown(path.c_str(), old.st_uid, old.st_gid) == 0;
  const mode_t mode = old.st_mode & (has_old_owner || S_ISDIR(old.st_mode) ? 07777 : 0777);
  copy_extended_attributes(old_path, path);
  if (!S_ISLNK(old.st_mode) && chmod(path.c_str(), mode) != 0) throw_write_error(path, errno);
}

struct stat status_of_file(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw_read_error(path, errno);
  return status;
}

Folder::Folder(fs::path root, fs::path output)
    : root_(std::move(root)), output_(std::move(output)) {
  entries_.push_back({"", status_of_file(root_)});
  list("");
  if (output_.empty()) return;
  const fs::path parent = fs::absolute(output_).parent_path();
  make_folders(parent);
  copy_.emplace(parent, ".cubinet-");
}

void Folder::list(const fs::path& name) {
  throw_if_interrupted();
  if (access((root_ / name).c_str(), R_OK | X_OK) != 0) throw_read_error(root_ / name, errno);
  for (const fs::path& path : list_folder(root_ / name)) {
    if (is_unfinished_output(path)) continue;
    Entry entry{name / path.filename(), {}};
    if (lstat(path.c_str(), &entry.status) != 0) throw_read_error(path, errno);
    if (S_ISREG(entry.status.st_mode))
      names_[{entry.status.st_dev, entry.status.st_ino}].push_back(entries_.size());
    entries_.push_back(entry);
    if (S_ISDIR(entry.status.st_mode)) list(entry.name);
  }
}

std::vector<fs::path> Folder::files() const {
  return transformed(names_, [&](auto& file) { return root_ / entries_[file.second[0]].name; });
}

uint64_t Folder::size() const {
  uint64_t total = 0;
  for (const auto& [id, entries] : names_)
    total += replacements_.contains(entries[0]) ? fs::file_size(replacements_.at(entries[0]))
                                                : entries_[entries[0]].status.st_size;
  return total;
}

const std::vector<size_t>* Folder::entries_of(const fs::path& path) const {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return nullptr;
  const auto found = names_.find({status.st_dev, status.st_ino});
  return found == names_.end() ? nullptr : &found->second;
}

fs::path Folder::destination(size_t entry) const {
  return (copy_ ? copy_->path() : root_) / entries_[entry].name;
}

std::optional<fs::path> Folder::destination_of(const fs::path& path) const {
  const std::vector<size_t>* entries = entries_of(path);
  return entries ? std::optional(destination(entries->front())) : std::nullopt;
}

std::optional<fs::path> Folder::replacement_of(const fs::path& path) const {
  const std::vector<size_t>* entries = entries_of(path);
  if (!entries || !replacements_.contains(entries->front())) return std::nullopt;
  return replacements_.at(entries->front());
}

void Folder::replace(const fs::path& path, Staged staged) {
  const std::vector<size_t>& entries = *entries_of(path);
  const fs::path bytes = replacements_[entries[0]] = staged->temporary_path();
  copy_attributes(root_ / entries_[entries[0]].name, entries_[entries[0]].status, bytes);
  staged_.push_back(std::move(staged));
  for (size_t i = 1; i < entries.size(); ++i) {
    const fs::path& link =
        staged_.emplace_back(stage(destination(entries[i]), {}))->temporary_path();
    must_write(destination(entries[i]), [&](std::error_code& error) {
      if (fs::remove(link, error)) fs::create_hard_link(bytes, link, error);
    });
  }
}

void Folder::copy_the_rest() const {
  std::vector<size_t> copied;
  for (size_t i = 0; i < entries_.size(); ++i) {
    throw_if_interrupted();
    const struct stat& status = entries_[i].status;
    const size_t first = S_ISREG(status.st_mode) ? names_.at({status.st_dev, status.st_ino})[0] : i;
    if (replacements_.contains(first)) continue;
    if (first == i) {
      copy_entry(root_ / entries_[i].name, status, destination(i));
      copied.push_back(i);
    } else {
      must_write(destination(i), [&](std::error_code& error) {
        fs::create_hard_link(destination(first), destination(i), error);
      });
    }
  }
  // A folder may be read-only, so it comes after what it holds. Python trusts a compiled module
  // only while its source has the old time.
  for (const size_t i : copied | std::views::reverse) {
    const struct stat& status = entries_[i].status;
    copy_attributes(root_ / entries_[i].name, status, destination(i));
    const timespec times[] = {status.st_atim, status.st_mtim};
    if (utimensat(AT_FDCWD, destination(i).c_str(), times, AT_SYMLINK_NOFOLLOW) != 0)
      throw_write_error(destination(i), errno);
  }
}

void Folder::commit() {
  // Records were staged last and go first. If we are killed in between, a second run then makes the
  // same files again, while it would find nothing to do for records that were left behind.
  for (const Staged& staged : staged_ | std::views::reverse) staged->commit();
  if (!copy_) return;
  copy_the_rest();
  const Descriptor folder(open(copy_->path().c_str(), O_RDONLY | O_CLOEXEC));
  if (syncfs(folder.get()) != 0 || rename(copy_->path().c_str(), output_.c_str()) != 0)
    throw_write_error(output_, errno);
}

}  // namespace cubinet::audit
