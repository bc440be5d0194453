// What a package holds, and whether that is what it says it holds.
// docs/shipping.md specifies the layout.
#pragma once

#include <map>

#include "util/diagnostic.h"
#include "util/files.h"

namespace cubinet::bundle {

inline constexpr std::string_view sums_file = "SHA256SUMS";
inline constexpr std::string_view package_manifest_file = "manifest.json";

// From a path within the package to its SHA-256.
using Sums = std::map<std::string, std::string>;
// As `sha256sum` prints them.
std::string sums_text(const Sums& sums);

// Letters, digits and `_+.-`, with neither `.` nor `-` first. Such a name is safe in a path,
// in CMake and in SHA256SUMS, and is the same in every locale.
bool is_plain_name(std::string_view name);
// Throws an Error that calls it `what`, and names the option that gives another.
void require_plain_name(const std::string& name, std::string_view what, std::string_view option);
// Plain names joined by `/`, and so relative and never leading upwards.
bool is_plain_path(std::string_view path);

// Takes each file of an archive or a folder, then compares them with the package's own lists.
class PackageContents {
 public:
  bool has(const std::string& path) const { return found_.contains(path); }
  size_t count() const { return found_.size(); }
  // `produce` gives the file's bytes to its argument.
  void add(const std::string& path, const std::function<void(const PieceSink&)>& produce);

  // Throws an Error with Exit::finding unless the package is whole. `strays` are clauses about
  // what else was found.
  void require_intact(const fs::path& package, const std::vector<std::string>& strays = {}) const;

 private:
  void require_known_schema(const fs::path& package) const;
  // One clause for each changed, missing or extra file.
  std::vector<std::string> differences() const;

  Sums found_;
  std::map<std::string, std::string, std::less<>> lists_;  // the text of the two files above
};

}  // namespace cubinet::bundle
