// Takes a folder's location out of text, and puts another's in. It is the one way to hide a path.
//
// Keys, file lists and messages are stored without the checkout's location, so that checkouts in
// different folders share entries. The same goes for scratch folders, and for what sccache sees.
#pragma once

#include "util/files.h"

namespace cubinet::inline util {

class PortablePaths {
 public:
  PortablePaths() = default;
  // The root, or a folder whose name a compiler would escape, makes nothing portable.
  explicit PortablePaths(const fs::path& base);
  // For text that a tool or a person will read, where the placeholder must look like a path.
  PortablePaths(std::string base, std::string_view placeholder)
      : base_(std::move(base)), placeholder_(placeholder) {}

  // Hides one more folder, which `name` then stands for.
  void add(const std::string& folder, std::string_view name);

  // Absolute, with no final slash; or empty.
  const std::string& base() const { return base_; }
  // The base, if there is one, and those that were added.
  std::vector<std::string> folders() const;

  // The one of the added folders that the path is in by its name, or empty.
  std::string_view added_folder_of(const fs::path& path) const;
  bool has_added() const { return !added_.empty(); }

  std::string to_portable(std::string_view text) const;
  std::string to_local(std::string_view text) const;
  // As seen from the base.
  std::string to_relative(std::string_view text) const;

 private:
  std::string base_;
  std::string placeholder_{"\0base", 5};  // no path or argument can hold a NUL
  std::vector<PortablePaths> added_;      // the longest first
};

// The deepest folder that holds both of two absolute paths.
fs::path common_folder(const fs::path& a, const fs::path& b);
// By their names alone. A folder is within itself.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace cubinet::inline util
