// A private copy of the user's tree. Every compile runs in one, and only copies are edited.
#pragma once

#include <string_view>

#include "units.h"

namespace cubinet::bench {

// Without dots or a final slash.
fs::path normal_folder(const fs::path& folder);
bool is_within(const fs::path& path, const fs::path& folder);

class Checkout {
 public:
  // Leaves out `.git`, objects and libraries.
  explicit Checkout(const fs::path& root);

  // The same command, with every path under the root turned to the copy.
  Unit relocate(Unit unit) const;
  // Whether writing to `file` stays in the copy, wherever symbolic links lead.
  bool owns(const fs::path& file) const;

 private:
  void copy_tree() const;
  std::string relocate_paths(std::string word) const;

  TemporaryDirectory folder_;
  fs::path root_;
  fs::path copy_;
};

}  // namespace cubinet::bench
