// Takes a checkout's location out of text, and puts another's in.
//
// Keys, file lists and messages are stored without it, so that checkouts in
// different folders share entries.
#pragma once

#include <string>
#include <string_view>

#include "util/files.h"

namespace cubinet::inline util {

class PortablePaths {
 public:
  PortablePaths() = default;
  // The root, or a folder whose name a compiler would escape, makes nothing portable.
  explicit PortablePaths(const fs::path& base);

  // Absolute, with no final slash; or empty.
  const std::string& base() const { return base_; }

  std::string to_portable(std::string_view text) const;
  std::string to_local(std::string_view text) const;
  // As seen from the base.
  std::string to_relative(std::string_view text) const;

 private:
  std::string base_;
};

// The deepest folder that holds both of two absolute paths.
fs::path common_folder(const fs::path& a, const fs::path& b);

}  // namespace cubinet::inline util
