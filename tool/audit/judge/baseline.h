// Findings that a project has accepted, so that CI fails only on new ones.
//
// Each is accepted kernel by kernel, under stable names: a rebuild or a new version
// changes nothing, while one more affected kernel is a new finding.
#pragma once

#include <map>
#include <set>

#include "util/files.h"

namespace cubinet::audit {

class Baseline {
 public:
  struct Scope {
    std::string code;
    std::string file;
    std::string gpu;  // `sm_80`; `sm_80@535` if the driver is the cause; empty for any

    auto operator<=>(const Scope&) const = default;
  };

  // Throws Error.
  static Baseline read(const fs::path& path);
  // A kernel as a baseline spells it: readable, then exact. `ops::scale<...> 1f3a9c0d52e7`
  static std::string kernel_entry(std::string_view symbol);

  void add(const Scope& scope, std::string entry) {
    files_.insert(scope.file);
    entries_[scope].insert(std::move(entry));
  }
  bool mentions(const std::string& file) const { return files_.contains(file); }
  bool contains(const Scope& scope, const std::string& entry) const;

  size_t size() const;
  // Sorted JSON with one entry on each line, for review.
  std::string text() const;

 private:
  std::map<Scope, std::set<std::string>> entries_;
  std::set<std::string> files_;
};

}  // namespace cubinet::audit
