// Replaces some of a folder's files, in place or in a copy of it.
//
// Nothing appears before commit(). A copy then appears whole, by one rename. In place, each file
// is replaced by a rename of its own, so a hard link from outside, as to an installer's cache,
// keeps the old bytes. Links, modes, owners and the times of unchanged files are kept.
#pragma once

#include <sys/stat.h>

#include "audit/prune/binaries.h"

namespace cubinet::audit {

// Gives a file the mode of an old one, and where we may its owner and extended attributes.
void copy_attributes(const fs::path& old_path, const struct stat& old, const fs::path& path);
struct stat status_of_file(const fs::path& path);

// Throws Error.
class Folder : NonCopyable {
 public:
  // Without an output, files are replaced in place.
  Folder(fs::path root, fs::path output);

  // Regular files, each by one of its names.
  std::vector<fs::path> files() const;
  uint64_t size() const;

  // These take any path that leads to a file. One that leads out of the folder has no destination.
  std::optional<fs::path> destination_of(const fs::path& path) const;
  // Where its new bytes are, if it has some.
  std::optional<fs::path> replacement_of(const fs::path& path) const;
  void replace(const fs::path& path, Staged staged);

  void commit();

 private:
  using FileId = std::pair<dev_t, ino_t>;
  struct Entry {
    fs::path name;  // from the root
    struct stat status;
  };

  void list(const fs::path& name);
  const std::vector<size_t>* entries_of(const fs::path& path) const;
  fs::path destination(size_t entry) const;
  void copy_the_rest() const;

  fs::path root_;
  fs::path output_;
  std::optional<TemporaryDirectory> copy_;
  std::vector<Entry> entries_;                   // a folder comes before what it holds
  std::map<FileId, std::vector<size_t>> names_;  // of each regular file
  std::map<size_t, fs::path> replacements_;      // by the first of those
  std::vector<Staged> staged_;
};

}  // namespace cubinet::audit
