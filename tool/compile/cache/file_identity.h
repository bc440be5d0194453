// Tells whether a file has changed without reading it.
//
// A stamp holds the inode's change time, which no program can set back. Equal
// stamps therefore mean equal contents, provided that the first stamp was taken
// after the clock tick in which the file last changed.
#pragma once

#include <cstdint>
#include <optional>

#include "compile/cache/store.h"

namespace cubinet::compile {

// Nanoseconds, on the coarse clock that the kernel stamps files with.
using FileTime = uint64_t;
FileTime file_time_now();

struct Stamp {
  uint64_t size = 0;
  uint64_t inode = 0;
  FileTime modified = 0;
  FileTime changed = 0;
  bool is_folder = false;

  // Errs towards true on file systems that keep whole seconds.
  bool changed_since(FileTime time) const;
  uint64_t hash() const;
};

// Follows symbolic links. Empty if there is no such file.
std::optional<Stamp> stamp_of(const char* path);
// Whether one of the files is gone, has changed or is reached by another route since then.
bool any_changed_since(const std::vector<std::string>& files, FileTime time);
// Whether a link on the way to the file was changed, or a folder moved, since then.
bool route_changed_since(const fs::path& path, FileTime time);

// The digest of a file's contents. For large ones, such as compilers, the store
// remembers it by stamp.
std::optional<Digest> file_digest(const fs::path& path, Store& store);

}  // namespace cubinet::compile
