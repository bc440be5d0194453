// Records what a compile read, so that a later one can tell that it would read the same.
//
// The files that were included are not enough. A new header can shadow one of them
// from earlier on the search path, or turn a `__has_include` true. So a snapshot
// also watches every folder where such a header could appear: not its whole
// listing, which each build changes, but the names that the compile asked for.
//
// Contents are not enough either. `#pragma once` skips, without a word, a file that is the same
// as one already read: to Clang by its inode, to GCC by its bytes and time. So a snapshot holds
// such copies too, and which of the equal files share an inode or a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/cache/file_identity.h"
#include "compile/cache/header_names.h"
#include "util/portable_paths.h"

namespace cubinet::compile {

// Relative paths are relative to the compile's folder.
struct Reads {
  std::vector<std::string> sources;      // headers too
  std::vector<std::string> search_path;  // whether or not each folder exists
  std::vector<std::string> tools;        // programs and their data
  bool dated = false;                    // the times of the sources reach the result
  Names wanted;                          // headers that a file outside `sources` asks for
  std::string preamble;                  // directives from elsewhere, such as `-D` flags
  std::vector<std::string> watched;      // files that must keep their stamps, or stay absent
  std::string driver;                    // a program that finds its parts by its real path
};

// Where a snapshot is taken or checked.
struct Site {
  fs::path directory;
  PortablePaths paths;
  Store& store;
};

// Returns the encoded snapshot. There is none if a file has changed since the compile
// `started`, or if the sources depend on more than files, as `__TIME__` does.
std::optional<std::string> take_snapshot(const Reads& reads, FileTime started, const Site& site);

// The sources and tools of the snapshot, if all is still as it was.
std::optional<Reads> check_snapshot(std::string_view snapshot, const Site& site);

}  // namespace cubinet::compile
